"""A task as one person's card. It is read afresh each time, so it says what is true now."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from hashlib import sha256
from typing import NamedTuple, Self
from uuid import UUID
from zoneinfo import ZoneInfo

from babel import Locale, UnknownLocaleError

from ntf.access.permissions import Caller
from ntf.approvals.chains.proposals import PROPOSAL
from ntf.approvals.models import InboxTask
from ntf.approvals.reading.inbox import get_task
from ntf.approvals.reading.standing import TaskOutcome, outcomes_of
from ntf.approvals.setup import request_types
from ntf.approvals.setup.module_pages import module_pages
from ntf.channels.cards import Action, Card, Prompt
from ntf.channels.provider import Channel
from ntf.chat import fields
from ntf.chat.fields import Reader
from ntf.chat.tables import chat_hidden_fields
from ntf.chat.words import Words, words_in
from ntf.db import Tx
from ntf.directory import names
from ntf.errors import NotFound
from ntf.notices.rendering import links
from ntf.notices.sending.phrases import phrases
from ntf.runtime import Runtime

MAX_FIELDS = 10


class Ticket(NamedTuple):
    """What a button brings back. A new revision has new tasks, so no old button can decide it."""

    task_id: UUID
    language: str  # For what must be said before the database has answered.

    def __str__(self) -> str:
        return f"{self.task_id}/{self.language}"

    @classmethod
    def parse(cls, text: str) -> Self:
        task_id, _, language = text.partition("/")
        return cls(UUID(task_id), language)


@dataclass(frozen=True, slots=True)
class TaskCard:
    card: Card
    outcome: TaskOutcome | None  # None if the person may know nothing of the task.

    @property
    def can_act(self) -> bool:
        return self.outcome is not None and self.outcome.can_act

    @property
    def closed(self) -> bool:
        return self.outcome is not None and self.outcome.closed_at is not None

    @property
    def digest(self) -> str:
        return sha256(repr(astuple(self.card)).encode()).hexdigest()[:32]


def decisions(words: Words) -> dict[str, Action]:
    prompt = Prompt(words["comment"], words["cancel"])
    return {
        "approve": Action("approve", words["approve"], tone="good"),
        "reject": Action("reject", words["reject"], tone="bad", prompt=prompt),
        "send_back": Action("send_back", words["send_back"], prompt=prompt),
    }


def obstacle_in(tx: Tx, channel: Channel, *, readdressed: bool = False) -> str | None:
    """The key of the words that say why a message's buttons would not work, whatever its task."""
    if channel not in tx.settings.channels_enabled:
        return "off"
    return "readdressed" if readdressed else None


async def task_card(
    runtime: Runtime,
    tx: Tx,
    person: str,
    task_id: UUID,
    heading: str | None = None,
    obstacle: str | None = None,
) -> TaskCard:
    """`heading` is the title of the notice, which holds while the task is theirs to decide."""
    profile, caller = await names.profile_of(tx, person), Caller(tx.tenant, person)
    outcome = (await outcomes_of(tx, caller, [task_id])).get(task_id)
    if outcome is None:
        refusal = words_in(profile.locale)["not_yours"]
        return TaskCard(Card(refusal), None)
    zone = ZoneInfo(profile.timezone or tx.settings.timezone)
    known = await names.names_of(tx, outcome.people)
    reader = Reader(_locale(profile.locale), zone, tx.settings.currency, known)
    words = reader.words
    card = Card(
        words["heading"].format(label=outcome.label, requester=reader.name(outcome.requester)),
        outcome.title or "",
        note=what_happened(reader, outcome, person),
        actions=await _links(runtime, tx, outcome, reader),
    )
    if not outcome.can_act:
        return TaskCard(card, outcome)
    if obstacle:
        return TaskCard(replace(card, note=words[obstacle]), outcome)
    try:
        card = await _to_decide(tx, caller, reader, task_id, card)
    except NotFound:  # A delegate has lost the task since the last statement.
        return TaskCard(card, outcome.model_copy(update={"to_decide": None}))
    return TaskCard(replace(card, title=heading or card.title), outcome)


async def _links(runtime: Runtime, tx: Tx, task: TaskOutcome, reader: Reader) -> tuple[Action, ...]:
    ids = task.model_dump(include={"instance_id", "request_type", "subject"}) | {"task_id": task.id}
    in_console = f"{runtime.config.url}/console/tasks/{task.id}"
    main = Action(
        "open", reader.words["open"], links.in_host(tx.settings, links.TASK, ids) or in_console
    )
    page = (await module_pages(tx, [task.request_type])).get(task.request_type)
    if page is None or (url := page.of(task.subject)) in (None, main.url):
        return (main,)
    label = phrases(reader.locale.language)["open_in"].format(module=page.module)
    return main, Action("module", label, url)


def what_happened(reader: Reader, outcome: TaskOutcome, person: str) -> str:
    words, reason = reader.words, outcome.closed_reason or ""
    if outcome.closed_at is None:
        return words["not_yours"]
    closing = {"outcome": words.get(reason, reason), "time": reader.moment(outcome.closed_at)}
    if outcome.closed_by is None:
        return words["closed"].format(**closing)
    own = words.get(f"you {reason}") if outcome.closed_by == person else None
    return (own or words["closed_by"]).format(name=reader.name(outcome.closed_by), **closing)


async def _to_decide(tx: Tx, caller: Caller, reader: Reader, task_id: UUID, card: Card) -> Card:
    task, words = await get_task(tx, caller, task_id), reader.words
    if task.request_type == PROPOSAL:
        # Its proposer may hold the app's secret, and so could sign a second admin's click.
        return replace(card, note=words["not_here"])
    type = await request_types.find(tx, task.request_type)
    filled = fields.filled_in(type.context_schema, task.context)
    people = [task.added_by, task.waiting_for, *task.asked, *fields.people_in(task, filled)]
    reader = replace(reader, names={**reader.names, **await names.names_of(tx, people)})
    shown = [(words["requester"], reader.name(task.requester))]
    whole = not task.context
    if not await tx.first(chat_hidden_fields.select().filter_by(request_type=task.request_type)):
        shown += fields.amounts(reader, task, filled)
        own, whole = fields.key_fields(reader, filled, MAX_FIELDS - len(shown))
        shown += own
    offered = decisions(words)
    if task.waiting_for:
        del offered["approve"]
    return replace(
        card,
        fields=tuple(shown),
        note=" ".join([*_circumstances(reader, task), *([] if whole else [words["more"]])]),
        actions=(*offered.values(), *card.actions),
        ticket=str(Ticket(task_id, reader.locale.language)),
    )


def _circumstances(reader: Reader, task: InboxTask) -> Iterator[str]:
    words = reader.words
    if task.acting_for:
        yield words["standing_in"].format(name=reader.name(task.acting_for))
    if task.added_by:
        yield words["added_by"].format(name=reader.name(task.added_by))
    if task.revision > 1:
        yield words["revised"].format(number=task.revision)
    if task.waiting_for:
        yield words["waiting_for"].format(name=reader.name(task.waiting_for))
    if task.asked:
        yield words["asked"].format(names=", ".join(sorted(map(reader.name, task.asked))))


def _locale(tag: str | None) -> Locale:
    with suppress(ValueError, UnknownLocaleError):
        locale = Locale.parse((tag or "en").replace("-", "_"))
        # Dates in Tamil would be out of place among English words.
        if locale.language == "en" or words_in(tag) is not words_in("en"):
            return locale
        return Locale("en", locale.territory)
    return Locale("en")
