"""What Temporal's schedules start."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy


@workflow.defn
class Repair:
    @workflow.run
    async def run(self) -> dict[str, int]:
        return await _visit_tenants("repair", "Start any missing workflows")


@workflow.defn
class Prune:
    @workflow.run
    async def run(self) -> dict[str, int]:
        return await _visit_tenants("prune", "Delete what has outlived its retention")


@workflow.defn
class Receipts:
    @workflow.run
    async def run(self) -> dict[str, int]:
        return await _visit_tenants("receipts", "Ask push providers for their receipts")


async def _visit_tenants(activity: str, summary: str) -> dict[str, int]:
    totals: dict[str, int] = await workflow.execute_activity(
        activity,
        summary=summary,
        start_to_close_timeout=timedelta(minutes=30),
        # The next scheduled run tries again.
        retry_policy=RetryPolicy(maximum_attempts=3),
    )
    return totals
