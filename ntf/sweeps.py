"""Pruning a table in short transactions, each of which reads a bounded range of its key.

A limit on the rows deleted would not do: the statement that finds too few reads the whole table.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from ntf.db import Tx
from ntf.db.engine import Row
from ntf.db.plans import plan_afresh
from ntf.limits.turns import give_way
from ntf.runtime import Runtime

BATCH = 1000

Condition = sa.ColumnElement[bool]
_ALL = sa.true()


@dataclass(frozen=True)
class Times:
    now: datetime
    cutoff: datetime  # What is older has outlived the tenant's retention.


@dataclass(frozen=True)
class Sweep:
    key: sa.Column[Any]  # Of the primary key, after the tenant. Rows that share it go together.
    due: Callable[[Times], Condition]
    # For keys that sort by this time: the sweep ends where the rows are newer than the cutoff.
    made_at: sa.ColumnElement[datetime] | None = None
    among: Condition = _ALL  # The condition of a partial index on the key.
    blank: Mapping[str, Any] | None = None  # Set these, and keep the row.
    # Given the pruned rows, in their transaction: the key of each, and `returning`.
    then: Callable[[Tx, Sequence[Row]], Awaitable[None]] | None = None
    returning: Sequence[sa.ColumnElement[Any]] = ()


async def sweep(runtime: Runtime, tenant: str, *sweeps: Sweep, now: datetime | None = None) -> int:
    """Says how many rows it pruned. One that is locked is left for the next run."""
    total = 0
    for each in sweeps:
        after = None
        while True:
            async with runtime.db.tenant(tenant) as tx:
                moment = now or tx.now
                times = Times(moment, moment - timedelta(days=tx.settings.retention_days))
                pruned, after = await _prune_range(tx, each, times, after)
            total += pruned
            if after is None:
                break
            await give_way()
    return total


async def _prune_range(tx: Tx, sweep: Sweep, times: Times, after: Any) -> tuple[int, Any]:
    """Returns the count, and the key to go on from, if any."""
    await plan_afresh(tx)
    key, table = sweep.key, sweep.key.table
    keys = sa.select(key).where(sweep.among).order_by(key)
    if after is not None:
        keys = keys.where(key > after)
    is_new = sa.false() if sweep.made_at is None else sweep.made_at >= times.cutoff
    last = await tx.first(keys.add_columns(is_new.label("is_new")).offset(BATCH - 1).limit(1))
    if last:
        keys = keys.where(key <= last[0])
    due = keys.where(sweep.due(times)).with_for_update(skip_locked=True).correlate(None)
    change = table.update().values(sweep.blank) if sweep.blank else table.delete()
    chosen = key == sa.any_(sa.func.array(due.scalar_subquery()))
    rows = await tx.all(change.where(chosen, sweep.among).returning(key, *sweep.returning))
    if sweep.then:
        await sweep.then(tx, rows)
    return len(rows), last[0] if last and not last.is_new else None
