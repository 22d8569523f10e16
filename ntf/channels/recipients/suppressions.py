"""Addresses that bounced, complained or opted out, and get nothing until an admin clears them."""

from collections.abc import Collection
from contextlib import suppress
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.channels import registry
from ntf.channels.models import Suppression, SuppressionFilter
from ntf.channels.provider import Channel, Dead
from ntf.channels.providers.mime import InvalidAddress, ascii_address
from ntf.channels.tables import devices, suppressions
from ntf.db import Tx
from ntf.directory.tables import people
from ntf.errors import NotFound
from ntf.ids import new_id
from ntf.paging import Page

_IN_FORCE = sa.select(suppressions).where(
    suppressions.c.expires_at.is_(None) | (suppressions.c.expires_at > sa.bindparam("now"))
)
_AMONG = _IN_FORCE.where(suppressions.c.address == sa.any_(sa.bindparam("addresses")))


def spelling(address: str) -> str:
    """One form for each address: a provider reports it in another case, or in Punycode."""
    if not address.isascii():
        with suppress(InvalidAddress):
            address = ascii_address(address)
    return address.lower()


async def among(tx: Tx, wanted: Collection[tuple[Channel, str]]) -> set[tuple[Channel, str]]:
    if not wanted:
        return set()
    addresses = [spelling(address) for _, address in wanted]
    rows = await tx.all(_AMONG, {"now": tx.now, "addresses": addresses})
    listed = {(row.channel, row.address) for row in rows}
    return {(c, address) for c, address in wanted if (c, spelling(address)) in listed}


async def stop_using(tx: Tx, channel: Channel, address: str, dead: Dead) -> None:
    if registry.traits(channel).address == "device":
        await tx.execute(devices.delete().where(devices.c.token == address))
        return
    latest = {
        "reason": dead.reason,
        "created_at": tx.now,
        "expires_at": tx.now + dead.lasts if dead.lasts else None,
    }
    await tx.execute(
        insert(suppressions)
        .values(id=new_id(), channel=channel, address=spelling(address), **latest)
        .on_conflict_do_update(
            index_elements=["tenant", "address", "channel"],
            set_=latest,
            where=suppressions.c.expires_at.is_not(None),  # A lasting one is never shortened.
        )
    )


async def list_suppressions(tx: Tx, caller: Caller, where: SuppressionFilter) -> Page[Suppression]:
    caller.require(Permission.TENANT_MANAGE)
    query = _IN_FORCE.order_by(suppressions.c.id.desc()).limit(where.limit + 1)
    if where.channel:
        query = query.where(suppressions.c.channel == where.channel)
    if where.address:
        part = spelling(where.address.strip())
        query = query.where(suppressions.c.address.contains(part, autoescape=True))
    if where.person_id:
        profile = sa.select(people.c.email, people.c.phone).where(people.c.id == where.person_id)
        theirs = [spelling(address) for address in await tx.first(profile) or () if address]
        query = query.where(suppressions.c.address.in_(theirs))
    if cursor := where.cursor_id():
        query = query.where(suppressions.c.id < cursor)
    found = [Suppression(**row._mapping) for row in await tx.all(query, {"now": tx.now})]
    return where.page(found, key=lambda suppression: suppression.id)


async def clear_suppression(tx: Tx, caller: Caller, id: UUID) -> None:
    caller.require(Permission.TENANT_MANAGE)
    row = await tx.first(
        suppressions.delete().where(suppressions.c.id == id).returning(suppressions)
    )
    if row is None:
        raise NotFound("There is no such suppression.")
    await audit.record(
        tx, caller, "suppression.cleared", str(id), channel=row.channel, reason=row.reason
    )
