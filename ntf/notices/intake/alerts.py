"""An alert about a request lasts only as long as its problem."""

from collections.abc import Collection, Sequence
from uuid import UUID

import sqlalchemy as sa

from ntf.db import Tx
from ntf.deliveries import queue
from ntf.outbox.entries import Event

# Events are unordered, so an alert is also checked as soon as it is made.
_EVENTS = {
    "ntf.instance.resolved",
    *("ntf.instance.blocked", "ntf.instance.stuck", "ntf.handler.failed", "ntf.handler.held"),
}

# Two request types can share a subject; the link tells their requests apart.
_WITHDRAW = sa.text("""
    UPDATE ntf.notices n SET withdrawn_at = :now, withdrawn_reason = 'resolved'
    FROM ntf.instances i
    WHERE i.id = ANY(:ids) AND n.category = 'SYSTEM' AND n.withdrawn_at IS NULL
      AND n.subject = i.subject AND right(n.link, 36) = i.id::text
      AND CASE n.type
          WHEN 'ntf.request_blocked' THEN i.status <> 'BLOCKED'
          WHEN 'ntf.request_stuck' THEN NOT i.stuck
          WHEN 'ntf.handler_failed' THEN NOT i.handler_failed
          WHEN 'ntf.handler_held' THEN NOT i.handler_held
      END
    RETURNING n.id
""")


def instances_in(events: Sequence[Event]) -> set[UUID]:
    return {UUID(event.data["instance_id"]) for event in events if event.type in _EVENTS}


async def withdraw_resolved(tx: Tx, instance_ids: Collection[UUID]) -> None:
    """The caller holds `planner.lock`."""
    if instance_ids:
        withdrawn = await tx.scalars(_WITHDRAW, {"ids": list(instance_ids), "now": tx.now})
        await queue.cancel(tx, withdrawn, "resolved")
