"""Signing in by a link that is e-mailed, works once, and is stored only as a hash."""

import logging
import secrets
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from ntf.access.permissions import OWNER
from ntf.access.tokens import token_hash
from ntf.channels.provider import Channel, Message, Sent
from ntf.channels.sending import send_now
from ntf.db import Tx
from ntf.directory import queries
from ntf.directory.tables import people
from ntf.errors import Unauthenticated
from ntf.runtime import Runtime
from ntf.sign_in.sessions import active_people, has_email
from ntf.sign_in.tables import links
from ntf.sweeps import Sweep, sweep

log = logging.getLogger(__name__)

LIFETIME = timedelta(minutes=15)
LINKS_AN_HOUR = 5
# Past those, only an unused link this new holds the next one back. So whatever a stranger asks
# for in a person's name, that person has a link with five minutes left, or is sent one.
_STILL_FRESH = timedelta(minutes=10)
_PEOPLE_AT_ONE_ADDRESS = 5


@dataclass(frozen=True, slots=True)
class Link:
    person: str
    name: str
    email: str
    code: str
    for_owner: bool


async def issue(tx: Tx, email: str) -> list[Link]:
    """A link for each active person at this address who does not have enough already."""
    if not tx.settings.sign_in_email_link:
        return []
    issued = []
    for person in await tx.all(active_people(has_email(email)).limit(_PEOPLE_AT_ONE_ADDRESS)):
        await tx.lock(f"sign-in/{person.id}")
        if not await _has_enough(tx, person.id):
            code = secrets.token_urlsafe(24)
            row = {"hash": token_hash(code), "person_id": person.id, "created_at": tx.now}
            await tx.execute(links.insert(), row)
            owner = (await queries.load(tx, [person.id]))[person.id].holds(OWNER)
            issued.append(Link(person.id, person.name, person.email, code, owner))
    return issued


async def _has_enough(tx: Tx, person: str) -> bool:
    query = sa.select(*links.c["created_at", "used_at"]).where(
        links.c.person_id == person, links.c.created_at > tx.now - timedelta(hours=1)
    )
    recent = await tx.all(query)
    fresh = any(not used and made > tx.now - _STILL_FRESH for made, used in recent)
    return len(recent) >= LINKS_AN_HOUR and fresh


async def send(runtime: Runtime, link: Link, message: Message) -> None:
    """Straight to the provider: as a notice, the link would be kept in the database."""
    # Any admin can point the tenant's e-mail at a server that they read, and so become the owner.
    answer = await send_now(runtime, Channel.EMAIL, message, operators_only=link.for_owner)
    if not isinstance(answer, Sent):
        log.warning("A sign-in link in %s was not sent: %s", message.tenant, answer.reason)


async def holder(tx: Tx, code: str) -> str:
    """Whom the link would sign in. It changes nothing, since mail scanners follow links too."""
    query = active_people(links.c.hash == token_hash(code), links.c.person_id == people.c.id)
    query_link = query.add_columns(links.c.created_at, links.c.used_at).with_for_update(of=links)
    link = await tx.first(query_link)
    if link is None or not tx.settings.sign_in_email_link:
        raise Unauthenticated("This link is not valid.", code="link_invalid")
    if link.used_at:
        raise Unauthenticated("This link has been used.", code="link_used")
    if link.created_at + LIFETIME <= tx.now:
        raise Unauthenticated("This link has expired.", code="link_expired")
    return str(link.id)


async def use(tx: Tx, code: str) -> str:
    person = await holder(tx, code)
    await tx.execute(links.update().where(links.c.hash == token_hash(code)).values(used_at=tx.now))
    return person


async def prune(runtime: Runtime, tenant: str) -> int:
    old = Sweep(links.c.hash, lambda at: links.c.created_at < at.now - timedelta(days=1))
    return await sweep(runtime, tenant, old)
