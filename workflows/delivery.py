"""One batch of deliveries, until every one is final. It knows ids only."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

HEARTBEAT_TIMEOUT = timedelta(seconds=10)


@dataclass(frozen=True)
class Batch:
    tenant: str
    lane: str
    id: str


@workflow.defn
class Delivery:
    def __init__(self) -> None:
        self._woken = False

    @workflow.run
    async def run(self, batch: Batch) -> None:
        while True:
            self._woken = False
            seconds = await _send_what_is_due(batch)
            if seconds is None and not self._woken:
                return
            if seconds:
                await self._wait(seconds)
            if workflow.info().is_continue_as_new_suggested():
                workflow.continue_as_new(batch)

    @workflow.signal
    def wake(self) -> None:
        """The batch has gained a delivery, or one of them is due sooner."""
        self._woken = True

    async def _wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await workflow.wait_condition(
                lambda: self._woken, timeout=seconds, timeout_summary="Until the next is due"
            )


async def _send_what_is_due(batch: Batch) -> float | None:
    seconds: float | None = await workflow.execute_activity(
        "send_batch",
        batch,
        summary=f"Send by {batch.lane}",
        start_to_close_timeout=timedelta(hours=24),
        heartbeat_timeout=HEARTBEAT_TIMEOUT,
        retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=30)),
    )
    return seconds
