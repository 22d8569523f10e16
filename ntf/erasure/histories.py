"""Deleting the workflow histories that hold an erased person's contexts and comments."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any

from temporalio.client import Client, WorkflowExecutionStatus

from ntf.db import Tx
from ntf.outbox.entries import Entry, enqueue
from ntf.runtime import Runtime
from ntf.temporal import delete_run, reaching_temporal, unless_gone
from ntf_client.payloads import workflow_id

OUTBOX_KIND = "erasure"

_LONGEST_WAIT_SECONDS = 6 * 3600
_PATIENCE = timedelta(seconds=5)


async def forget_histories(tx: Tx, requests: Iterable[Mapping[str, Any]]) -> None:
    """Through the outbox, so that erasing works while Temporal is down."""
    ids = {workflow_id(tx.tenant, r["request_type"], r["subject"]) for r in requests}
    await enqueue(tx, OUTBOX_KIND, *({"workflow_id": id, "wait": 1} for id in ids))


async def delete_histories(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    """A workflow that is still running is looked at again, less and less often, until it ends."""
    for entry in entries:
        with reaching_temporal():
            running = await _delete_closed_runs(runtime.temporal, entry.body["workflow_id"])
        if running:
            wait = min(2 * entry.body["wait"], _LONGEST_WAIT_SECONDS)
            later = tx.now + timedelta(seconds=wait)
            await enqueue(tx, OUTBOX_KIND, entry.body | {"wait": wait}, not_before=later)


async def _delete_closed_runs(client: Client, workflow: str) -> bool:
    """Says whether a run is still open."""
    query = f"WorkflowId = {json.dumps(workflow, ensure_ascii=False)}"
    runs = {r.run_id: r.status async for r in client.list_workflows(query, rpc_timeout=_PATIENCE)}
    with unless_gone():
        # The list lags a little behind, and this does not.
        latest = await client.get_workflow_handle(workflow).describe(rpc_timeout=_PATIENCE)
        runs[latest.run_id] = latest.status
    closed = [run for run, status in runs.items() if status != WorkflowExecutionStatus.RUNNING]
    for run in closed:
        await delete_run(client, workflow, run)
    return len(closed) < len(runs)
