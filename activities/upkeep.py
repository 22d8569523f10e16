"""Scheduled work that visits every tenant."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Mapping

import sqlalchemy as sa
from temporalio import activity

from ntf.access.retention import prune_access
from ntf.approvals.background import repair as approvals
from ntf.approvals.background.retention import prune as prune_receipts
from ntf.attachments.retention import prune as prune_attachments
from ntf.channels.reports import check_receipts
from ntf.channels.retention import prune as prune_channels
from ntf.chat import messages as chat_messages
from ntf.db.status import TenantStatus, even_if
from ntf.deliveries import starting as delivery_workflows
from ntf.errors import Suspended, Unavailable
from ntf.limits import turns
from ntf.notices import retention as notices_retention
from ntf.outbox import retention as outbox_retention
from ntf.runtime import Runtime
from ntf.sign_in import links
from ntf.webhooks import retention as webhooks_retention

log = logging.getLogger(__name__)

_TENANTS_AT_ONCE = 3  # Leaves most of the connection pool to approvals.
_WITH_OPEN_WORK = sa.text("SELECT ntf.tenants_with_open_work()")
_WITH_RECEIPTS_DUE = sa.text("SELECT ntf.tenants_with_receipts_due()")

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
    "outbox": outbox_retention.prune,
    "command_receipts": prune_receipts,
    "channels": prune_channels,
    "chat_messages": chat_messages.prune,
    "webhook_deliveries": webhooks_retention.prune,
    "attachments": prune_attachments,
    "access": prune_access,
    "sign_in_links": links.prune,
}


async def repair_all(runtime: Runtime) -> dict[str, int]:
    """A tenant with nothing open costs no transaction and no call to Temporal."""
    return await _visit(runtime, await runtime.db.tenant_keys(_WITH_OPEN_WORK), REPAIRS)


async def check_all_receipts(runtime: Runtime) -> dict[str, int]:
    tenants = await runtime.db.tenant_keys(_WITH_RECEIPTS_DUE)
    with even_if(TenantStatus.SUSPENDED):  # Providers keep a receipt for only a day.
        return await _visit(runtime, tenants, {"receipts": check_receipts})


async def for_every_tenant(runtime: Runtime, chores: Mapping[str, Chore]) -> dict[str, int]:
    return await _visit(runtime, await runtime.db.tenant_keys(), chores)


async def _visit(
    runtime: Runtime, tenants: Iterable[str], chores: Mapping[str, Chore]
) -> dict[str, int]:
    """A few at a time, and a long chore gives way between batches, so no tenant waits for long."""
    totals = dict.fromkeys(chores, 0)
    at_once = asyncio.Semaphore(_TENANTS_AT_ONCE)

    async def visit(tenant: str) -> None:
        async with turns.taking(at_once):
            for name, chore in chores.items():
                try:
                    touched = await chore(runtime, tenant)
                except Suspended:
                    break
                except Unavailable:
                    raise
                except Exception:
                    if tenant not in await runtime.db.tenant_keys():
                        break  # It was deleted meanwhile.
                    log.exception("Upkeep of %s failed in %s; other tenants go on", name, tenant)
                    totals["failures"] = totals.get("failures", 0) + 1
                else:
                    totals[name] += touched

    try:
        async with asyncio.TaskGroup() as group:
            for tenant in tenants:
                group.create_task(visit(tenant))
    except ExceptionGroup as outages:
        outage = outages.exceptions[0]
        raise outage from outage.__cause__
    return totals


class UpkeepActivities:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    @activity.defn(name="repair")
    async def repair(self) -> dict[str, int]:
        return await repair_all(self._runtime)

    @activity.defn(name="receipts")
    async def receipts(self) -> dict[str, int]:
        return await check_all_receipts(self._runtime)

    @activity.defn(name="prune")
    async def prune(self) -> dict[str, int]:
        return await for_every_tenant(self._runtime, PRUNES)
