"""Pruning what has outlived the tenant's retention, without forgetting what must stay unique.

A submitted request loses its content and keeps its row, so its repeat key and any cancel hold for
good. Occurrences are never pruned.
"""

from datetime import datetime, timedelta
from uuid import UUID

import sqlalchemy as sa

from ntf.deliveries import queue
from ntf.notices.intake.fanout import OWN_EVENTS
from ntf.runtime import Runtime

BATCH = 2000


def _in_batches(change: str, table: str, condition: str) -> sa.TextClause:
    return sa.text(f"""
        {change} WHERE id = ANY(ARRAY(
            SELECT id FROM ntf.{table} t WHERE id > :after AND {condition}
            ORDER BY id LIMIT {BATCH} FOR UPDATE SKIP LOCKED
        )) RETURNING id
    """)


# A notice that still applies, such as that of an open task, stays however old it is.
_NOTICES = _in_batches(
    "DELETE FROM ntf.notices",
    "notices",
    "created_at < :cutoff AND (withdrawn_at IS NOT NULL OR expires_at <= :now)",
)
_FINISHED = """
    created_at < :cutoff AND outcome <> 'PENDING' AND (settles_at IS NULL OR settles_at <= :now)
    AND NOT EXISTS (SELECT FROM ntf.notices WHERE id = ANY(t.notice_ids))
"""
# NTF never emits an event's id twice, so these rows have no repeat to recognise.
_OWN_REQUESTS = _in_batches(
    "DELETE FROM ntf.notice_requests",
    "notice_requests",
    f"kind = 'event' AND starts_with(service, :own) AND {_FINISHED}",
)
_CONTENT = _in_batches(
    "UPDATE ntf.notice_requests SET body = NULL, problems = '[]', notice_ids = '{}', "
    "mentions = '{}'",
    "notice_requests",
    f"body IS NOT NULL AND {_FINISHED}",
)
_OUTBOX = _in_batches(
    "DELETE FROM ntf.outbox", "outbox", "status = 'DONE' AND available_at < :cutoff"
)


async def prune(runtime: Runtime, tenant: str, now: datetime | None = None) -> int:
    """Works in short transactions, so that it holds nothing up."""
    total = 0
    for statement in (_NOTICES, _OWN_REQUESTS, _CONTENT, _OUTBOX):
        after: UUID | None = UUID(int=0)
        while after:
            async with runtime.db.tenant(tenant) as tx:
                now = now or tx.now
                cutoff = now - timedelta(days=tx.settings.retention_days)
                params = {"after": after, "now": now, "cutoff": cutoff, "own": OWN_EVENTS}
                ids = await tx.scalars(statement, params)
                if statement is _NOTICES:
                    await queue.forget(tx, ids)
            total += len(ids)
            after = max(ids) if len(ids) == BATCH else None
    return total
