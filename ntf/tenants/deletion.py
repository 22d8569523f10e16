"""Deleting a tenant for good. Every step can be repeated, and the tenant's own row goes last."""

import asyncio
import time

import sqlalchemy as sa

from ntf.approvals.tables import instances
from ntf.attachments.retention import remove_all
from ntf.db import Database
from ntf.db.base import tenants
from ntf.db.status import TenantStatus, even_if
from ntf.deliveries import starting as delivery_workflows
from ntf.deliveries.tables import deliveries
from ntf.errors import Conflict, Unavailable
from ntf.runtime import Runtime
from ntf.temporal import delete_run, reaching_temporal
from ntf.tenants.export import EXPORTING
from ntf.tenants.schema import tenant_tables
from ntf.tenants.status import changing, protect_system, wait_until_quiet
from ntf.tenants.workflows import all_runs
from ntf_client.payloads import workflow_id

_ROWS_AT_ONCE = 5000
_DELETE_ROWS = sa.text("SELECT ntf.delete_tenant_rows(:table, :at_most)")
# With its default settings, Temporal may take a minute or two to carry out a deletion.
_PATIENCE_SECONDS = 300


async def delete_tenant(runtime: Runtime, key: str) -> None:
    protect_system(key, "deleted")
    async with changing(runtime.db, key) as (tx, tenant):
        if tenant.status == TenantStatus.ACTIVE:
            message = f"The tenant {key!r} is active. First run: ntf tenant suspend {key}"
            raise Conflict(message, code="tenant_active")
        # The mark would keep the export from the files, and no other could be made.
        if not await tx.try_lock(EXPORTING):
            message = f"The tenant {key!r} is being exported. Run this again once that has ended."
            raise Conflict(message, code="tenant_exporting")
        await tx.execute(tenants.update().values(status=TenantStatus.DELETING))
    await wait_until_quiet(runtime.db, key)
    with even_if(TenantStatus.DELETING):
        with reaching_temporal():
            await _stop_open_work(runtime, key)
            await _delete_workflows(runtime, key)
        await remove_all(runtime, key)
        await _delete_rows(runtime.db, key)


async def _stop_open_work(runtime: Runtime, key: str) -> None:
    """By what PostgreSQL knows, since Temporal's list lags behind the newest runs."""
    async with runtime.db.tenant(key) as tx:
        requests = sa.select(*instances.c["request_type", "subject"])
        ids = [
            workflow_id(key, *r) for r in await tx.all(requests.where(instances.c.needs_workflow))
        ]
        batches = sa.select(deliveries.c.batch).where(deliveries.c.finished_at.is_(None))
        ids += [
            delivery_workflows.workflow_id(key, b) for b in await tx.scalars(batches.distinct())
        ]
    for id in ids:
        await delete_run(runtime.temporal, id)


async def _delete_workflows(runtime: Runtime, key: str) -> None:
    """Temporal deletes in the background, so this looks again until none is listed."""
    asked: set[str] = set()
    left: set[str] = set()
    pause, progress_at = 0.1, time.monotonic()
    while runs := {run.run_id: run.id async for run in all_runs(runtime.temporal, key)}:
        for run_id in runs.keys() - asked:
            await delete_run(runtime.temporal, runs[run_id], run_id)
        asked.update(runs)
        if runs.keys() != left:
            left, progress_at = set(runs), time.monotonic()
        elif time.monotonic() - progress_at > _PATIENCE_SECONDS:
            raise Unavailable(f"Temporal still lists {len(runs):,} of its workflows. Try again.")
        await asyncio.sleep(pause := min(1.5 * pause, 10))


async def _delete_rows(db: Database, key: str) -> None:
    async with db.tenant(key) as tx:
        tables = [table for table in await tenant_tables(tx) if table != tenants.name]
    for table in tables:
        deleted = _ROWS_AT_ONCE
        while deleted:
            async with db.tenant(key) as tx:
                deleted = await tx.scalar(_DELETE_ROWS, {"table": table, "at_most": _ROWS_AT_ONCE})
    async with db.tenant(key) as tx:
        await tx.execute(tenants.delete())
