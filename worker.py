"""The worker process: Temporal's workers and the outbox relay."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta

from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from activities.approvals import ApprovalActivities
from activities.deliveries import DeliveryActivities
from activities.relay import CONSUMERS
from activities.upkeep import UpkeepActivities
from ntf.deliveries.lanes import BATCHES_PER_WORKER
from ntf.deliveries.starting import DELIVERY_QUEUE
from ntf.outbox.relay import Relay
from ntf.runtime import Runtime
from ntf.temporal import TASK_QUEUE, ensure_schedule, ensure_search_attributes, reaching_temporal
from workflows.approval import Approval
from workflows.delivery import Delivery
from workflows.upkeep import Prune, Receipts, Repair

SCHEDULES = {
    "Repair": timedelta(minutes=10),
    "Prune": timedelta(hours=24),
    "Receipts": timedelta(minutes=15),
}


def temporal_workers(runtime: Runtime) -> list[Worker]:
    upkeep = UpkeepActivities(runtime)
    return [
        Worker(
            runtime.temporal,
            task_queue=TASK_QUEUE,
            workflows=[Approval, Repair, Prune, Receipts],
            activities=[
                ApprovalActivities(runtime).apply,
                upkeep.repair,
                upkeep.prune,
                upkeep.receipts,
            ],
            # How long a command waits for a dead worker before another takes its workflow.
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=3),
            # The sandbox imports a workflow's module again for every run. Replay tests guard
            # determinism instead.
            workflow_runner=UnsandboxedWorkflowRunner(),
            graceful_shutdown_timeout=timedelta(seconds=runtime.config.shutdown_seconds),
        ),
        Worker(
            runtime.temporal,
            task_queue=DELIVERY_QUEUE,
            workflows=[Delivery],
            activities=[DeliveryActivities(runtime).send_batch],
            max_concurrent_activities=BATCHES_PER_WORKER,
            workflow_runner=UnsandboxedWorkflowRunner(),
            graceful_shutdown_timeout=timedelta(seconds=runtime.config.shutdown_seconds),
        ),
    ]


async def prepare_namespace(client: Client) -> None:
    """Creates what NTF needs in a namespace that is new, or has lost its data."""
    await ensure_search_attributes(client)
    with reaching_temporal():
        for name, every in SCHEDULES.items():
            await ensure_schedule(client, name, every)


@asynccontextmanager
async def running(runtime: Runtime) -> AsyncIterator[None]:
    """Works for as long as the block lasts, then lets what is in hand finish."""
    await prepare_namespace(runtime.temporal)
    async with AsyncExitStack() as stack:
        for worker in temporal_workers(runtime):
            await stack.enter_async_context(worker)
        background = await stack.enter_async_context(asyncio.TaskGroup())
        stack.callback(background.create_task(Relay(runtime, CONSUMERS).run()).cancel)
        yield
