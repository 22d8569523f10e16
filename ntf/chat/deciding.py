"""A verified click becomes a command on the write path, or its sender is told why not."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import cast

from ntf.access.permissions import Caller
from ntf.approvals.commands import Decision, Source
from ntf.approvals.writing.actions import Actions
from ntf.channels.cards import Action
from ntf.channels.chat import Click, Reply
from ntf.channels.provider import Channel
from ntf.chat import contacts, messages
from ntf.chat.cards import TaskCard, Ticket, decisions, obstacle_in, task_card
from ntf.chat.tables import chat_messages
from ntf.chat.words import Words, words_in
from ntf.db import Tx
from ntf.errors import Conflict, Forbidden, Invalid, NotFound, NtfError, Unauthenticated
from ntf.runtime import Runtime
from ntf.sign_in.sessions import caller_for

# Puts a refusal in one person's language, with names for ids. The translations are the console's.
Translate = Callable[[Tx, str, str], Awaitable[str]]


async def recognise(
    runtime: Runtime, tx: Tx, channel: Channel, account: str, click: Click
) -> tuple[str, TaskCard] | None:
    """Whose account it is, and their card for the task. None if that is not one active person."""
    row = chat_messages.c
    sent = messages.WITH_HEADING.where(row.channel == channel, row.reference == click.reference)
    message, people = await tx.first(sent), await contacts.who_clicked(tx, channel, click)
    if message and message.person_id in people:
        person = message.person_id
    elif len(people) == 1:
        [person] = people
    else:
        return None
    task_id, heading = Ticket.parse(click.ticket).task_id, message.heading if message else None
    task = await task_card(runtime, tx, person, task_id, heading, obstacle_in(tx, channel))
    if message is None and task.outcome:
        # A send that timed out, or whose worker died, can leave a message unrecorded.
        await messages.track(
            tx,
            channel=channel,
            account=account,
            reference=click.reference,
            person_id=person,
            address=people[person],
            task_id=task_id,
            instance_id=task.outcome.instance_id,
        )
    return person, task


@dataclass(frozen=True, slots=True)
class ChatDecision:
    """`key` is the same for a callback that is replayed, so that gets its first answer."""

    runtime: Runtime
    tenant: str
    channel: Channel
    account: str
    click: Click
    key: str
    translate: Translate

    def __post_init__(self) -> None:
        if self.click.action not in decisions(self.words):
            raise ValueError("no card has that action")

    @property
    def ticket(self) -> Ticket:
        return Ticket.parse(self.click.ticket)

    @property
    def words(self) -> Words:
        return words_in(self.ticket.language)

    @property
    def action(self) -> Action:
        return decisions(self.words)[self.click.action or ""]

    @property
    def needs_prompt(self) -> bool:
        return self.action.prompt is not None and self.click.comment is None

    async def admit(self) -> str | Reply:
        """The person who clicked, if the task is theirs to decide now."""
        async with self.runtime.db.tenant(self.tenant) as tx:
            found = await recognise(self.runtime, tx, self.channel, self.account, self.click)
        if found is None:
            return self._refused(self.words["unknown"])
        person, task = found
        return person if task.card.ticket else self._as_it_stands(task)

    async def decide(self, person: str) -> Reply:
        """The rules have the last word on whether they may, under the request's lock."""
        comment = (self.click.comment or "").strip() or None
        if self.action.prompt and comment is None:
            return Reply("try_again", self.words["needs_comment"])

        @asynccontextmanager
        async def session() -> AsyncIterator[tuple[Tx, Caller]]:
            async with self.runtime.db.tenant(self.tenant) as tx:
                yield tx, await caller_for(tx, person)

        actions = Actions(self.runtime, session, Source(self.channel), self.key)
        try:
            await actions.decide(self.ticket.task_id, cast(Decision, self.click.action), comment)
        except Invalid as error:
            return Reply("try_again", await self._why(person, error))
        except (Conflict, Forbidden, NotFound, Unauthenticated) as error:
            task = await self._card(person)
            if not task.can_act:
                return self._as_it_stands(task)
            return self._refused(await self._why(person, error))
        card = (await self._card(person)).card
        return Reply("done", card.note, card)

    async def _card(self, person: str) -> TaskCard:
        async with self.runtime.db.tenant(self.tenant) as tx:
            return await task_card(self.runtime, tx, person, self.ticket.task_id)

    async def _why(self, person: str, error: NtfError) -> str:
        async with self.runtime.db.tenant(self.tenant) as tx:
            return await self.translate(tx, person, error.message)

    def _as_it_stands(self, task: TaskCard) -> Reply:
        return self._refused(task.card.note or task.card.title)

    def _refused(self, why: str) -> Reply:
        return Reply("refused", f"{why} {self.words['unchanged']}")
