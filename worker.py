"""The worker process: Temporal's workers and the outbox relay."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta

from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from activities.approvals import ApprovalActivities
from activities.deliveries import DeliveryActivities, sender_for
from activities.relay import APPROVAL_CONSUMERS, DELIVERY_CONSUMERS
from activities.upkeep import UpkeepActivities
from ntf.deliveries.first_attempts import FirstAttempts
from ntf.deliveries.lanes import BATCHES_PER_WORKER
from ntf.deliveries.queue import FIRST_ATTEMPT
from ntf.deliveries.starting import DELIVERY_QUEUE
from ntf.outbox.relay import Consumer, Relay
from ntf.runtime import Runtime
from ntf.temporal import TASK_QUEUE, ensure_schedule, ensure_search_attributes, reaching_temporal
from ntf.worker_roles import WorkerRole
from workflows.approval import Approval
from workflows.delivery import Delivery
from workflows.upkeep import Prune, Receipts, Repair

SCHEDULES = {
    "Repair": timedelta(minutes=10),
    "Prune": timedelta(hours=24),
    "Receipts": timedelta(minutes=15),
}


def approvals_worker(runtime: Runtime) -> Worker:
    upkeep = UpkeepActivities(runtime)
    return Worker(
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
    )


def deliveries_worker(runtime: Runtime) -> Worker:
    return Worker(
        runtime.temporal,
        task_queue=DELIVERY_QUEUE,
        workflows=[Delivery],
        activities=[DeliveryActivities(runtime).send_batch],
        max_concurrent_activities=BATCHES_PER_WORKER,
        workflow_runner=UnsandboxedWorkflowRunner(),
        graceful_shutdown_timeout=timedelta(seconds=runtime.config.shutdown_seconds),
    )


async def prepare_namespace(client: Client) -> None:
    """Creates what NTF needs in a namespace that is new, or has lost its data."""
    await ensure_search_attributes(client)
    with reaching_temporal():
        for name, every in SCHEDULES.items():
            await ensure_schedule(client, name, every)


@asynccontextmanager
async def running(runtime: Runtime, role: WorkerRole | None = None) -> AsyncIterator[None]:
    """Works, in one role or in both, while the block lasts. Then lets what is in hand finish."""
    await prepare_namespace(runtime.temporal)
    consumers: dict[str, list[Consumer]] = {}
    async with AsyncExitStack() as stack:
        if role in (None, WorkerRole.APPROVALS):
            await stack.enter_async_context(approvals_worker(runtime))
            consumers |= APPROVAL_CONSUMERS
        if role in (None, WorkerRole.DELIVERIES):
            await stack.enter_async_context(deliveries_worker(runtime))
            first_attempts = FirstAttempts(runtime, sender_for)
            stack.push_async_callback(first_attempts.aclose)
            consumers |= DELIVERY_CONSUMERS | {FIRST_ATTEMPT: [first_attempts.take]}
        background = await stack.enter_async_context(asyncio.TaskGroup())
        stack.callback(background.create_task(Relay(runtime, consumers).run()).cancel)
        yield
