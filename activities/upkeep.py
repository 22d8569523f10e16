"""Scheduled work that visits every tenant."""

import logging
from collections.abc import Awaitable, Callable, Mapping

from temporalio import activity

from ntf.access.retention import prune_access
from ntf.approvals import background as approvals
from ntf.channels.reports import check_receipts
from ntf.channels.retention import prune as prune_channels
from ntf.deliveries import starting as delivery_workflows
from ntf.errors import Unavailable
from ntf.notices import retention as notices_retention
from ntf.runtime import Runtime
from ntf.sign_in import links
from ntf.webhooks import history as webhook_history

log = logging.getLogger(__name__)

# Given a tenant's key, does its work and says how many things it touched.
Chore = Callable[[Runtime, str], Awaitable[int]]

# Each starts the workflows that PostgreSQL says should be running and are not.
REPAIRS: dict[str, Chore] = {
    "approvals": approvals.repair,
    "deliveries": delivery_workflows.repair,
}

# Each deletes what has outlived the tenant's retention.
PRUNES: dict[str, Chore] = {
    "notices": notices_retention.prune,
    "channels": prune_channels,
    "webhook_deliveries": webhook_history.prune,
    "access": prune_access,
    "sign_in_links": links.prune,
}


async def for_every_tenant(runtime: Runtime, chores: Mapping[str, Chore]) -> dict[str, int]:
    totals = dict.fromkeys(chores, 0)
    for tenant in await runtime.db.tenant_keys():
        for name, chore in chores.items():
            try:
                totals[name] += await chore(runtime, tenant)
            except Unavailable:
                raise
            except Exception:
                log.exception("Upkeep of %s failed in %s; other tenants go on", name, tenant)
                totals["failures"] = totals.get("failures", 0) + 1
    return totals


class UpkeepActivities:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    @activity.defn(name="repair")
    async def repair(self) -> dict[str, int]:
        return await for_every_tenant(self._runtime, REPAIRS)

    @activity.defn(name="receipts")
    async def receipts(self) -> dict[str, int]:
        return await for_every_tenant(self._runtime, {"receipts": check_receipts})

    @activity.defn(name="prune")
    async def prune(self) -> dict[str, int]:
        return await for_every_tenant(self._runtime, PRUNES)
