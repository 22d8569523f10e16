"""Work that is waiting or has failed, counted from PostgreSQL over all tenants.

Every query reads a partial index or a range of ids, so the cost follows the open work and not
the history.
"""

from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta

import sqlalchemy as sa

from ntf.approvals.tables import instances
from ntf.db import Database, Tx
from ntf.deliveries.tables import deliveries
from ntf.ids import first_id_at
from ntf.outbox.tables import outbox

RECENT = timedelta(hours=1)


@dataclass
class Backlog:
    outbox_due: int = 0
    outbox_parked: int = 0
    outbox_lag_seconds: float = 0
    open_instances: Counter[str] = field(default_factory=Counter)  # by status
    stuck_instances: int = 0
    failed_handlers: int = 0
    due_deliveries: Counter[str] = field(default_factory=Counter)  # by channel
    retrying_deliveries: Counter[str] = field(default_factory=Counter)
    recent_deliveries: Counter[tuple[str, str]] = field(default_factory=Counter)  # channel, status


async def measure_backlog(db: Database) -> Backlog:
    backlog = Backlog()
    for tenant in await db.tenant_keys():
        async with db.tenant(tenant) as tx:
            await add_tenant(tx, backlog)
    return backlog


async def add_tenant(tx: Tx, backlog: Backlog) -> None:
    await _add_outbox(tx, backlog)
    await _add_instances(tx, backlog)
    await _add_deliveries(tx, backlog)


async def _add_outbox(tx: Tx, backlog: Backlog) -> None:
    entry, count = outbox.c, sa.func.count()
    # Literals, since a prepared statement could not match a parameter to a partial index.
    pending, parked = (entry.status == sa.literal_column(s) for s in ("'PENDING'", "'PARKED'"))
    due, oldest = await tx.one(
        sa.select(count, sa.func.min(entry.available_at)).where(
            pending, entry.available_at <= tx.now
        )
    )
    backlog.outbox_due += due
    lag = (tx.now - (oldest or tx.now)).total_seconds()
    backlog.outbox_lag_seconds = max(backlog.outbox_lag_seconds, lag)
    backlog.outbox_parked += await tx.scalar(sa.select(count).select_from(outbox).where(parked))


async def _add_instances(tx: Tx, backlog: Backlog) -> None:
    instance, count = instances.c, sa.func.count()
    for status, total, stuck in await tx.all(
        sa.select(instance.status, count, count.filter(instance.stuck))
        .where(instance.needs_workflow, instance.closed_at.is_(None))
        .group_by(instance.status)
    ):
        backlog.open_instances[status] += total
        backlog.stuck_instances += stuck
    backlog.failed_handlers += await tx.scalar(sa.select(count).where(instance.handler_failed))


async def _add_deliveries(tx: Tx, backlog: Backlog) -> None:
    delivery, count = deliveries.c, sa.func.count()
    is_retrying = (delivery.status == "PENDING") & (delivery.attempts > 0)
    for channel, due, retrying in await tx.all(
        sa.select(
            delivery.channel, count.filter(delivery.not_before <= tx.now), count.filter(is_retrying)
        )
        .where(delivery.finished_at.is_(None))
        .group_by(delivery.channel)
    ):
        backlog.due_deliveries[channel] += due
        backlog.retrying_deliveries[channel] += retrying
    for channel, status, total in await tx.all(
        sa.select(delivery.channel, delivery.status, count)
        .where(delivery.id >= first_id_at(tx.now - RECENT))
        .group_by(delivery.channel, delivery.status)
    ):
        backlog.recent_deliveries[channel, status] += total
