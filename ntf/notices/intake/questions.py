"""The notice that asks for an answer lasts only as long as its question."""

from collections.abc import Collection, Sequence
from uuid import UUID

import sqlalchemy as sa

from ntf.db import Tx
from ntf.deliveries import queue
from ntf.outbox.entries import Event

_REASON = "question_closed"
_WITHDRAW = sa.text(f"""
    UPDATE ntf.notices n SET withdrawn_at = :now, withdrawn_reason = '{_REASON}'
    FROM ntf.questions q
    WHERE q.id = ANY(:ids) AND q.closed_at IS NOT NULL AND n.recipient = q.person
      AND n.type = 'ntf.question_asked' AND n.withdrawn_at IS NULL
      AND right(n.link, 36) = q.id::text
    RETURNING n.id
""")


def ids_in(events: Sequence[Event]) -> set[UUID]:
    """Events are unordered, so a question is also checked as soon as its notice is made."""
    return {UUID(e.data["question_id"]) for e in events if e.type.startswith("ntf.question.")}


async def withdraw_closed(tx: Tx, question_ids: Collection[UUID]) -> None:
    """The caller holds `planner.lock`."""
    if question_ids:
        withdrawn = await tx.scalars(_WITHDRAW, {"ids": list(question_ids), "now": tx.now})
        await queue.cancel(tx, withdrawn, _REASON)
