"""Chat's part in sending a notice: its card before, and what must be remembered after."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from ntf.channels.cards import Action, Card, Contact
from ntf.channels.provider import Channel, Sent
from ntf.channels.routes import Attempt
from ntf.chat import contacts, messages
from ntf.chat.cards import TaskCard, task_card
from ntf.chat.words import words_in
from ntf.db import Tx
from ntf.deliveries.claims import Claimed
from ntf.notices.sending.content import Content
from ntf.runtime import Runtime


@dataclass(frozen=True, slots=True)
class Post:
    delivery: Claimed
    card: Card
    contacts: Sequence[Contact]
    task: TaskCard | None

    @property
    def objection(self) -> str | None:
        """The task can be lost a moment before its notice is withdrawn."""
        if self.task is None or self.task.can_act:
            return None
        return "task_closed" if self.task.closed else "delegation_ended"


async def prepare(
    runtime: Runtime, tx: Tx, channel: Channel, due: Sequence[Claimed]
) -> dict[UUID, Post]:
    people = {delivery.person_id or "" for delivery in due}
    known = await contacts.of_people(tx, channel, people)
    posts = {}
    for delivery in due:
        content, person, task = Content.model_validate(delivery.content), delivery.person_id, None
        # A task's card would offer Approve under "Answered", and leave the answer out.
        if person and content.task_id and not delivery.type.startswith("ntf.question_"):
            task = await task_card(runtime, tx, person, content.task_id, content.title)
        card = task.card if task else _notice_card(content)
        posts[delivery.id] = Post(delivery, card, known[person or ""], task)
    return posts


async def record(tx: Tx, tried: Sequence[tuple[Post, Attempt]]) -> None:
    # In one order, so that two batches to the same people cannot deadlock.
    for post, (route, message, answer, _) in sorted(tried, key=lambda one: _person(one[0])):
        if not isinstance(answer, Sent):
            continue
        channel = route.account.channel
        if answer.contact and answer.contact not in post.contacts:
            await contacts.remember(tx, channel, _person(post), message.address, answer.contact)
        if answer.reference and post.task and post.task.outcome:
            await messages.track(
                tx,
                channel=channel,
                account=route.name,
                reference=answer.reference,
                person_id=_person(post),
                address=message.address,
                task_id=post.task.outcome.id,
                instance_id=post.task.outcome.instance_id,
                delivery_id=post.delivery.id,
                shown=post.task.digest,
            )


def _person(post: Post) -> str:
    return post.delivery.person_id or ""


def _notice_card(content: Content) -> Card:
    links = [(link.label, link.url) for link in content.actions]
    if content.link:
        links.append((words_in(content.locale)["open"], content.link))
    actions = tuple(Action(f"link_{n}", label, url) for n, (label, url) in enumerate(links))
    return Card(content.title, content.body, actions=actions)
