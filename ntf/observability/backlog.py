"""Work that is waiting or has failed, counted from PostgreSQL over all tenants."""

from dataclasses import dataclass

import sqlalchemy as sa

from ntf.db import Database, Tx
from ntf.outbox.tables import outbox


@dataclass
class Backlog:
    outbox_due: int = 0
    outbox_parked: int = 0
    outbox_lag_seconds: float = 0


async def measure_backlog(db: Database) -> Backlog:
    backlog = Backlog()
    for tenant in await db.tenant_keys():
        async with db.tenant(tenant) as tx:
            await _add_outbox(tx, backlog)
    return backlog


async def _add_outbox(tx: Tx, backlog: Backlog) -> None:
    due, oldest = await tx.one(
        sa.select(sa.func.count(), sa.func.min(outbox.c.available_at)).where(
            outbox.c.status == "PENDING", outbox.c.available_at <= tx.now
        )
    )
    backlog.outbox_due += due
    if oldest:
        lag = (tx.now - oldest).total_seconds()
        backlog.outbox_lag_seconds = max(backlog.outbox_lag_seconds, lag)
    backlog.outbox_parked += await tx.scalar(
        sa.select(sa.func.count()).where(outbox.c.status == "PARKED")
    )
