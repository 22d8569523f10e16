"""Sends a batch, for its workflow."""

import asyncio
import random
from datetime import timedelta
from uuid import UUID

from temporalio import activity
from temporalio.exceptions import ApplicationError

from ntf.deliveries.attempts import Sender, log_fault, send_due
from ntf.deliveries.lanes import Crowded
from ntf.deliveries.models import WEBHOOK
from ntf.deliveries.queue import PRIORITY
from ntf.errors import NtfError, Suspended
from ntf.notices.sending.sender import NoticeSender
from ntf.runtime import Runtime
from ntf.webhooks.sender import WebhookSender
from workflows.delivery import HEARTBEAT_TIMEOUT, Batch


def sender_for(runtime: Runtime, lane: str) -> Sender:
    if lane.startswith(WEBHOOK):
        return WebhookSender(runtime)
    return NoticeSender(runtime, priority=lane.endswith(PRIORITY))


class DeliveryActivities:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    @activity.defn(name="send_batch")
    async def send_batch(self, batch: Batch) -> float | None:
        """Returns the seconds until more is due, or None when every delivery is final."""
        beating = asyncio.create_task(_beat())
        try:
            wait = await self._send(batch)
        except Crowded:
            return random.uniform(30, 90)
        except Suspended:
            return timedelta(days=1).total_seconds()  # Resuming the tenant wakes it sooner.
        except Exception as error:
            # Temporal stores a failure, and only our own messages are known to be fit for that.
            if isinstance(error, NtfError):
                raise ApplicationError(error.message, type=error.code) from None
            log_fault(f"Batch {batch.id}", error)
            raise ApplicationError("See the worker's log.", type=type(error).__name__) from None
        finally:
            beating.cancel()
        return None if wait is None else wait.total_seconds()

    async def _send(self, batch: Batch) -> timedelta | None:
        stopping = activity.is_worker_shutdown
        while True:
            sender = sender_for(self._runtime, batch.lane)
            wait = await send_due(
                self._runtime, batch.tenant, batch.lane, UUID(batch.id), sender, stopping
            )
            if wait != timedelta() or stopping():
                return wait


async def _beat() -> None:
    while True:
        await asyncio.sleep(HEARTBEAT_TIMEOUT.total_seconds() / 4)
        activity.heartbeat()
