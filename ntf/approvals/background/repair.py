"""Bringing back the workflows that Temporal has lost."""

import sqlalchemy as sa

from ntf.approvals.tables import instances
from ntf.approvals.writing import signals
from ntf.runtime import Runtime
from ntf.temporal import reaching_temporal
from ntf_client.calls import Address
from ntf_client.payloads import TENANT


async def repair(runtime: Runtime, tenant: str) -> int:
    """Starts a workflow for every open instance and undelivered callback that has none."""
    async with runtime.db.tenant(tenant) as tx:
        unfinished = sa.select(instances.c.request_type, instances.c.subject)
        rows = await tx.all(unfinished.where(instances.c.needs_workflow))
    if not rows:
        return 0
    running = f"{TENANT.name} = '{tenant}' AND ExecutionStatus = 'Running'"
    with reaching_temporal():
        alive = {found.id async for found in runtime.temporal.list_workflows(running)}
    addresses = [Address(tenant, *row) for row in rows]
    return await signals.revive(
        runtime.temporal, [address for address in addresses if address.workflow_id not in alive]
    )
