"""Which chain of a request type is in force, today and from each later day."""

from collections.abc import Iterable
from datetime import date

import sqlalchemy as sa
from pydantic import BaseModel

from ntf.approvals.proposals.changes import Proposed
from ntf.approvals.setup import request_types, schedule
from ntf.approvals.setup.schedule import Scheduled
from ntf.approvals.tables import chains
from ntf.approvals.tables import request_types as types
from ntf.db import Tx


class Timetable(BaseModel):
    in_force: int
    scheduled: list[Scheduled]
    retired: bool
    live_from: date | None = None


async def lock(tx: Tx, changes: Iterable[Proposed]) -> None:
    for key in _keys(changes):
        await request_types.lock(tx, key)


async def read(tx: Tx, changes: Iterable[Proposed]) -> dict[str, Timetable]:
    """Of each request type that the changes concern."""
    return {key: await _timetable(tx, key) for key in _keys(changes)}


def _keys(changes: Iterable[Proposed]) -> list[str]:
    return sorted({change.request_type for change in changes if change.request_type})


async def _timetable(tx: Tx, key: str) -> Timetable:
    today, type = request_types.today(tx), await request_types.lookup(tx, key)
    # Unlike `schedule.after`, with those that a later publication for the same day hides.
    later = sa.select(chains.c.version, chains.c.effective_on).order_by(chains.c.version)
    later = later.where(chains.c.request_type == key, chains.c.effective_on > today)
    return Timetable(
        in_force=await schedule.in_force(tx, key, today),
        scheduled=[Scheduled.model_validate(row._mapping) for row in await tx.all(later)],
        retired=bool(type and type.retired_at),
        live_from=await tx.scalar(sa.select(types.c.live_from).where(types.c.key == key)),
    )
