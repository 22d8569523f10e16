"""Stopping a tenant, and letting it go on from where it stood."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from ntf.access import audit
from ntf.access.permissions import Caller
from ntf.approvals.background.changes import load_changes
from ntf.approvals.background.turns import SignalTurns
from ntf.approvals.rules import clock
from ntf.approvals.tables import instances
from ntf.approvals.writing import signals, store
from ntf.db import Database, Tx
from ntf.db.base import tenants
from ntf.db.status import TenantStatus, being_deleted
from ntf.deliveries import starting as delivery_workflows
from ntf.outbox.entries import Entry, enqueue
from ntf.runtime import Runtime
from ntf.temporal import reaching_temporal
from ntf.tenants.status import changing, protect_system, wait_until_quiet
from ntf.tenants.workflows import running_approvals
from ntf_client.calls import Address
from workflows.approval import SAVED

RESUMED = "tenant_resumed"  # An outbox kind.

_BATCH = 100


async def suspend(db: Database, key: str) -> bool:
    """False if it was suspended already."""
    protect_system(key, "suspended")
    async with changing(db, key) as (tx, tenant):
        if tenant.status == TenantStatus.DELETING:
            raise being_deleted(key)
        if active := tenant.status == TenantStatus.ACTIVE:
            await tx.execute(
                tenants.update().values(status=TenantStatus.SUSPENDED, suspended_at=tx.now)
            )
            await audit.record(tx, Caller.operator(key), "tenant.suspended", key)
    await wait_until_quiet(db, key)
    return active


async def resume(db: Database, key: str) -> bool:
    """False if it was active already.

    One transaction, so that no timer finds a deadline that has yet to be moved, and none is
    moved twice. The outbox then wakes the workflows, so Temporal need not be up.
    """
    async with changing(db, key) as (tx, tenant):
        if tenant.status == TenantStatus.DELETING:
            raise being_deleted(key)
        if tenant.suspended_at is None:
            return False
        await _restart_clocks(tx, tenant.suspended_at)
        await enqueue(tx, RESUMED, {})
        await tx.execute(tenants.update().values(status=TenantStatus.ACTIVE, suspended_at=None))
        await audit.record(tx, Caller.operator(key), "tenant.resumed", key)
    return True


async def _restart_clocks(tx: Tx, stopped_at: datetime) -> None:
    unfinished = sa.select(instances.c.id).where(instances.c.needs_workflow)
    # Locked here, since `load_changes` would pass over one that another command holds.
    ids = await tx.scalars(unfinished.order_by(instances.c.id).with_for_update())
    turns = SignalTurns(next_signal_at=tx.now)
    for first in range(0, len(ids), _BATCH):
        async for change in load_changes(tx, ids[first : first + _BATCH], lock=True):
            clock.leave_out(change, stopped_at)
            await store.save(tx, change)
            await turns.signal(tx, change)


async def wake_workflows(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    """The outbox's consumer, for the workflows that no unfinished instance stands for: those of
    deliveries, and those whose start or signal came during the suspension."""
    await delivery_workflows.wake_all(tx)
    with reaching_temporal():
        running = {address async for address in running_approvals(runtime.temporal, tx.tenant)}
    unfinished = sa.select(*instances.c["request_type", "subject"]).where(
        instances.c.needs_workflow
    )
    others = running - {Address(tx.tenant, *row) for row in await tx.all(unfinished)}
    wake = (signals.Signal(address, "refresh", SAVED).as_json() for address in others)
    await enqueue(tx, signals.OUTBOX_KIND, *wake)
