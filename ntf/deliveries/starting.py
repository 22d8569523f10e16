"""Sees to it that every delivery that must wait or retry has a workflow."""

import asyncio
from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

import sqlalchemy as sa
from temporalio.exceptions import WorkflowAlreadyStartedError

from ntf.db import Tx
from ntf.deliveries.queue import WORKFLOW, lane_of
from ntf.deliveries.tables import deliveries
from ntf.outbox.entries import Entry, enqueue
from ntf.outbox.tables import outbox
from ntf.runtime import Runtime
from ntf.temporal import REPAIR_TIMEOUT, TASK_QUEUE, reaching_temporal
from workflows.delivery import Batch, Delivery

# Its own queue, so that sends never take a slot from approvals.
DELIVERY_QUEUE = f"{TASK_QUEUE}-deliveries"

_AT_ONCE = 4
_RELAY_TIMEOUT = timedelta(seconds=5)
_UNFINISHED = (
    sa.select(deliveries.c.batch, deliveries.c.channel, deliveries.c.endpoint_id)
    .where(deliveries.c.finished_at.is_(None))
    # A batch that is still owed its first attempt has an entry under its own id.
    .where(~sa.exists().where(outbox.c.id == deliveries.c.batch, outbox.c.status == "PENDING"))
    .distinct()
)


def workflow_id(tenant: str, batch: UUID | str) -> str:
    # No tenant's key has a colon, so this is never the id of an approval.
    return f"delivery:{tenant}/{batch}"


async def start_batches(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    """The outbox's consumer: an entry is done only once its workflow has started."""
    # A digest's workflow may be just about to end. The signal makes it look again.
    wanted = {
        Batch(tx.tenant, entry.body["lane"], entry.body["batch"]): "shared" in entry.body
        for entry in entries
    }
    await _start_all(runtime, list(wanted.items()), _RELAY_TIMEOUT)


async def repair(runtime: Runtime, tenant: str) -> int:
    async with runtime.db.tenant(tenant) as tx:
        rows = await tx.all(_UNFINISHED)
    batches = [Batch(tenant, lane_of(r.channel, r.endpoint_id), str(r.batch)) for r in rows]
    return await _start_all(runtime, [(batch, False) for batch in batches], REPAIR_TIMEOUT)


async def wake_all(tx: Tx) -> None:
    """Has every batch that is waiting look at what is due."""
    rows = await tx.all(_UNFINISHED)
    batches = [{"batch": str(r.batch), "lane": lane_of(r.channel, r.endpoint_id)} for r in rows]
    await enqueue(tx, WORKFLOW, *(batch | {"shared": True} for batch in batches))


async def _start_all(
    runtime: Runtime, batches: Sequence[tuple[Batch, bool]], patience: timedelta
) -> int:
    started = 0
    with reaching_temporal():
        for first in range(0, len(batches), _AT_ONCE):
            starts = [
                _start(runtime, *each, patience) for each in batches[first : first + _AT_ONCE]
            ]
            started += sum(await asyncio.gather(*starts))
    return started


async def _start(runtime: Runtime, batch: Batch, wake: bool, patience: timedelta) -> bool:
    try:
        await runtime.temporal.start_workflow(
            Delivery.run,
            batch,
            id=workflow_id(batch.tenant, batch.id),
            task_queue=DELIVERY_QUEUE,
            start_signal="wake" if wake else None,
            request_eager_start=not wake,
            rpc_timeout=patience,
        )
    except WorkflowAlreadyStartedError:
        return False
    return True
