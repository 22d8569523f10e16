"""Turns deliveries into what a provider takes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self
from uuid import UUID

from ntf.approvals.reading.standing import counts_waiting
from ntf.brand.models import Brand
from ntf.channels.provider import Channel, Message
from ntf.chat.posting import Post
from ntf.db import Tx
from ntf.deliveries.claims import Claimed
from ntf.notices.sending import emails, unsubscribe
from ntf.notices.sending.content import Content, Link
from ntf.notices.sending.phrases import phrases
from ntf.runtime import Runtime

DECIDE_LINK_LASTS = timedelta(days=14)
# A header's line holds 998 characters, and mail programs do not read a URL that was encoded.
_LONGEST_HEADER_URL = 950


@dataclass(frozen=True, slots=True)
class Composer:
    runtime: Runtime
    tenant: str
    brand: Brand
    now: datetime
    open_tasks: Mapping[str, int]  # By person, for the badge of a push.
    posts: Mapping[UUID, Post]  # By delivery, on a chat channel.

    @classmethod
    async def load(
        cls,
        runtime: Runtime,
        tx: Tx,
        channel: Channel,
        people: Collection[str],
        posts: Mapping[UUID, Post],
    ) -> Self:
        open_tasks = await counts_waiting(tx, people) if channel == Channel.PUSH else {}
        brand = await Brand.load(tx, for_mail=True) if channel == Channel.EMAIL else Brand()
        return cls(runtime, tx.tenant, brand, tx.now, open_tasks, posts)

    def messages(self, group: Sequence[Claimed], addresses: Sequence[str]) -> list[Message]:
        first = group[0]
        if first.channel == Channel.EMAIL:
            return [self._email(group, address) for address in addresses]
        content = Content.model_validate(first.content)
        is_push, post = first.channel == Channel.PUSH, self.posts.get(first.id)
        return [
            Message(
                id=_message_id(first),
                tenant=self.tenant,
                type=first.type,
                address=address,
                title=content.title,
                body=content.body,
                link=content.link or (self._console("notifications") if is_push else None),
                badge=self.open_tasks.get(first.person_id or "", 0) if is_push else None,
                dlt_template_id=content.dlt_template_id,
                whatsapp=content.whatsapp,
                card=post.card if post else None,
                contacts=post.contacts if post else (),
            )
            for address in addresses
        ]

    def _email(self, group: Sequence[Claimed], address: str) -> Message:
        first = group[0]
        person = first.person_id or ""
        contents = [Content.model_validate(delivery.content) for delivery in group]
        optional = {d.type for d, c in zip(group, contents, strict=True) if not c.mandatory}
        leave = (
            unsubscribe.link(self.runtime, self.tenant, person, optional, self.now)
            if optional
            else None
        )
        email = emails.lay_out(
            [self._linked(content, person) for content in contents[: emails.DIGEST_ITEMS]],
            total=len(group),
            brand=self.brand,
            centre=self._console("notifications"),
            preferences=self._console("preferences"),
            unsubscribe=leave,
        )
        headers = {}
        if leave and len(leave) <= _LONGEST_HEADER_URL:
            headers["List-Unsubscribe"] = f"<{leave}>"
            headers["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
        return Message(
            id=_message_id(first),
            tenant=self.tenant,
            type=first.type,
            address=address,
            title=email.subject,
            body=email.text,
            html=email.html,
            logo=self.brand.logo_in_mail,
            headers=headers,
        )

    def _linked(self, content: Content, person: str) -> Content:
        """The link is signed only now, so it is never stored and its time starts with the send."""
        if content.task_id:
            purpose, about = "decide", {"task": str(content.task_id)}
        elif content.question_id:
            purpose, about = "answer", {"question": str(content.question_id)}
        else:
            return content
        claims = {"tenant": self.tenant, "person": person} | about
        token = self.runtime.secrets.sign(purpose, claims, self.now + DECIDE_LINK_LASTS)
        signed = self._console(f"{purpose}/{token}")
        # Whoever holds the token can decide, so it goes beside a host's address and never into it.
        if _leads_to_host(content):
            beside = Link(label=phrases(content.locale)["decide_by_link"], url=signed)
            return content.model_copy(update={"actions": [beside, *content.actions]})
        return content.model_copy(update={"link": signed})

    def _console(self, path: str) -> str:
        return f"{self.runtime.config.url}/console/{path}"


def _leads_to_host(content: Content) -> bool:
    """By its path, since NTF's own address may have changed while the delivery waited."""
    in_console = f"/console/tasks/{content.task_id}"
    return bool(content.task_id and content.link and not content.link.endswith(in_console))


def _message_id(delivery: Claimed) -> str:
    """A message that is sent again keeps the id of its first delivery."""
    return str(delivery.message_id or delivery.id)
