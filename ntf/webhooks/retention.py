"""Deleting webhook deliveries that have outlived the tenant's retention."""

from collections import Counter
from collections.abc import Sequence

from ntf.access import audit
from ntf.access.permissions import Caller
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.deliveries.tables import deliveries
from ntf.runtime import Runtime
from ntf.sweeps import Sweep, sweep
from ntf.webhooks.backlog import DEAD_LETTER

_row = deliveries.c


async def prune(runtime: Runtime, tenant: str) -> int:
    """Dead letters go too, and the audit log says how many each endpoint never received."""
    finished = Sweep(
        _row.id,
        lambda at: _row.endpoint_id.is_not(None) & (_row.finished_at < at.cutoff),
        _row.created_at,
        then=_audit_lost,
        returning=(_row.endpoint_id, DEAD_LETTER),
    )
    return await sweep(runtime, tenant, finished)


async def _audit_lost(tx: Tx, pruned: Sequence[Row]) -> None:
    lost = Counter(endpoint_id for _, endpoint_id, dead in pruned if dead)
    counts = {str(id): {"count": count} for id, count in lost.items()}
    await audit.record_each(tx, Caller.operator(tx.tenant), "webhook.pruned", counts)
