"""Which published version of a chain applies on which day."""

from datetime import date
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.dialects.postgresql import distinct_on

from ntf.access import audit
from ntf.access.permissions import Caller
from ntf.approvals.setup import request_types
from ntf.approvals.tables import chains
from ntf.approvals.writing.store import IN_FORCE
from ntf.db import Tx

# What to do with the scheduled versions that would replace the one being published.
IfScheduled = Literal["keep", "cancel"]

# Its day has come, and no other was scheduled in its place beforehand.
_HAS_BEEN_IN_FORCE = sa.text("""
    SELECT true FROM ntf.chains v
    WHERE request_type = :key AND version = :number AND effective_on <= :today AND NOT EXISTS (
        SELECT FROM ntf.chains
        WHERE request_type = :key AND effective_on = v.effective_on
            AND (published_at, version) > (v.published_at, v.version)
            AND CAST(published_at AT TIME ZONE :zone AS date) < effective_on)
""")


class Scheduled(BaseModel):
    version: int
    effective_on: date


async def in_force(tx: Tx, key: str, day: date) -> int:
    return await tx.scalar(sa.text(IN_FORCE), {"request_type": key, "today": day}) or 0


async def has_been_in_force(tx: Tx, key: str, number: int) -> bool:
    asked = {"key": key, "number": number, "today": request_types.today(tx)}
    return bool(await tx.scalar(_HAS_BEEN_IN_FORCE, asked | {"zone": tx.settings.zone.key}))


async def replaced_by(tx: Tx, key: str, number: int) -> int:
    """The version that was in force until this one was."""
    query = (
        sa.select(chains.c.version)
        .where(chains.c.request_type == key, chains.c.effective_on.is_not(None))
        .order_by(chains.c.effective_on, chains.c.published_at, chains.c.version)
    )
    order = [0, *await tx.scalars(query)]
    return order[order.index(number) - 1]


async def after(tx: Tx, key: str, day: date) -> list[Scheduled]:
    """The versions that will come into force after a day, soonest first."""
    query = (
        sa.select(chains.c.version, chains.c.effective_on)
        .where(chains.c.request_type == key, chains.c.effective_on > day)
        .ext(distinct_on(chains.c.effective_on))
        .order_by(chains.c.effective_on, chains.c.published_at.desc(), chains.c.version.desc())
    )
    return [Scheduled.model_validate(row._mapping) for row in await tx.all(query)]


async def settle(
    tx: Tx, caller: Caller, key: str, day: date, choice: IfScheduled | None
) -> list[str]:
    """Deals with what is scheduled after a day. With no choice made, keeps it and warns."""
    if choice == "cancel":
        await cancel(tx, caller, key, chains.c.effective_on > day)
    return [
        f"Version {later.version} of {key} is scheduled, and will take over on "
        f"{later.effective_on}. Cancel it if that is not what you want."
        for later in ([] if choice else await after(tx, key, day))
    ]


async def cancel(tx: Tx, caller: Caller, key: str, which: sa.ColumnElement[bool]) -> None:
    ours = chains.c.request_type == key
    # Without a day, it is in force for no release of NTF.
    update = chains.update().where(ours, which).values(cancelled_at=tx.now, effective_on=None)
    for number in sorted(await tx.scalars(update.returning(chains.c.version))):
        caller.require_seconded(tx.settings)
        await audit.record(tx, caller, "chain.cancelled", key, version=number)
    upcoming = await after(tx, key, request_types.today(tx))
    await request_types.postpone(tx, key, upcoming[0].effective_on if upcoming else None)
