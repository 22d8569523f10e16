"""Taking deliveries for an attempt, and writing down how it went.

A claim is a lease: one consumer wins it, and it lapses unless its holder keeps renewing it.
Every statement locks rows in the order of their ids, so that none deadlocks with a cancel.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from ntf.db import Tx
from ntf.db.base import Json
from ntf.deliveries.models import RETRY, Status

LEASE = timedelta(seconds=10)


@dataclass(frozen=True, slots=True)
class Claimed:
    id: UUID
    channel: str
    type: str
    notice_id: UUID | None
    person_id: str | None
    endpoint_id: UUID | None
    message_id: UUID | None
    content: dict[str, Any] | None = field(repr=False)
    memo: dict[str, Any] | None
    attempts: int
    digest: bool
    created_at: datetime
    expires_at: datetime | None
    cancel_reason: str | None


@dataclass(frozen=True, slots=True)
class Step:
    """A row of a delivery's history."""

    kind: str
    reason: str | None = None
    provider: str | None = None
    http_status: int | None = None
    duration_ms: int | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    """PENDING gives the delivery back: after `wait` if it names a reason, else as it was."""

    delivery: Claimed
    status: Status
    reason: str | None = None
    attempted: bool = False
    wait: timedelta = timedelta()
    provider: str | None = None
    reference: str | None = None
    memo: dict[str, Any] | None = None
    http_status: int | None = None
    duration_ms: int | None = None
    steps: Sequence[Step] = ()  # One for each account tried. With none, the outcome is the step.


_CLAIM = sa.text(f"""
    UPDATE ntf.deliveries SET status = 'SENDING', lease = :lease, leased_until = :until
    WHERE id = ANY(ARRAY(
        SELECT id FROM ntf.deliveries
        WHERE batch = :batch AND finished_at IS NULL AND coalesce(leased_until, not_before) <= :now
        ORDER BY id FOR UPDATE
    ))
    RETURNING {", ".join(Claimed.__slots__)}
""")
_RENEW = sa.text("""
    UPDATE ntf.deliveries SET leased_until = :until
    WHERE id = ANY(ARRAY(
        SELECT id FROM ntf.deliveries
        WHERE batch = :batch AND finished_at IS NULL AND lease = :lease
        ORDER BY id FOR UPDATE
    ))
""")
_HOLD = sa.text("""
    SELECT id, cancel_reason FROM ntf.deliveries WHERE id = ANY(:ids) AND lease = :lease
    ORDER BY id FOR UPDATE
""")
_RECORD = sa.text("""
    UPDATE ntf.deliveries d SET
        status = o.status, not_before = coalesce(o.not_before, d.not_before),
        reason = CASE WHEN o.untouched THEN d.reason ELSE o.reason END,
        attempts = d.attempts + o.attempts, memo = coalesce(o.memo, d.memo),
        provider = coalesce(o.provider, d.provider), reference = coalesce(o.reference, d.reference),
        events = jsonb_path_query_array(d.events || o.events, '$[last - 49 to last]'),
        lease = NULL, leased_until = NULL,
        finished_at = CASE WHEN o.status <> 'PENDING' THEN CAST(:now AS timestamptz) END
    FROM jsonb_to_recordset(:outcomes) AS o(
        id uuid, status text, reason text, not_before timestamptz, attempts integer, memo jsonb,
        provider text, reference text, events jsonb, untouched boolean
    )
    WHERE d.id = o.id AND d.id = ANY(:ids)
""").bindparams(sa.bindparam("outcomes", type_=Json))
_NEXT_DUE = sa.text("""
    SELECT min(coalesce(leased_until, not_before)) FROM ntf.deliveries
    WHERE batch = :batch AND finished_at IS NULL
""")


async def claim(tx: Tx, batch: UUID, lease: UUID) -> list[Claimed]:
    """Whatever of the batch is due and held by nobody, oldest first."""
    params = {"batch": batch, "lease": lease, "now": tx.now, "until": tx.now + LEASE}
    return sorted((Claimed(*row) for row in await tx.all(_CLAIM, params)), key=lambda c: c.id.int)


async def renew(tx: Tx, batch: UUID, lease: UUID) -> None:
    await tx.execute(_RENEW, {"batch": batch, "lease": lease, "until": tx.now + LEASE})


async def record(tx: Tx, lease: UUID, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Returns what was stored: nothing for a lost lease, and no retry for one since cancelled."""
    ids = [outcome.delivery.id for outcome in outcomes]
    held = {row.id: row.cancel_reason for row in await tx.all(_HOLD, {"ids": ids, "lease": lease})}
    stored = [
        _unless_cancelled(outcome, held[outcome.delivery.id])
        for outcome in outcomes
        if outcome.delivery.id in held
    ]
    rows = [_row(outcome, tx.now) for outcome in stored]
    await tx.execute(_RECORD, {"outcomes": rows, "ids": ids, "now": tx.now})
    return stored


async def next_wait(tx: Tx, batch: UUID) -> timedelta | None:
    """How long until more of the batch can be claimed; None once all of it is final."""
    due: datetime | None = await tx.scalar(_NEXT_DUE, {"batch": batch})
    return None if due is None else max(due - tx.now, timedelta())


def _unless_cancelled(outcome: Outcome, reason: str | None) -> Outcome:
    if reason is None or outcome.status == Status.SENT:
        return outcome
    return replace(outcome, status=Status.CANCELLED, reason=reason)


def _row(outcome: Outcome, now: datetime) -> dict[str, Any]:
    final = outcome.status.final
    untouched = not (final or outcome.attempted or outcome.reason)
    return {
        "id": outcome.delivery.id,
        "status": outcome.status,
        "reason": outcome.reason,
        "not_before": None if final or untouched else now + outcome.wait,
        "attempts": int(outcome.attempted),
        "memo": outcome.memo,
        "provider": outcome.provider,
        "reference": outcome.reference,
        "events": [_event(step, now) for step in _steps(outcome)],
        "untouched": untouched,
    }


def _steps(outcome: Outcome) -> Sequence[Step]:
    o = outcome
    if not o.status.final and (o.steps or not o.attempted):
        return o.steps
    if any(step.kind == o.status for step in o.steps):
        return o.steps
    kind = o.status if o.status.final else RETRY
    return [*o.steps, Step(kind, o.reason, o.provider, o.http_status, o.duration_ms)]


def _event(step: Step, now: datetime) -> dict[str, Any]:
    values = {name: getattr(step, name) for name in Step.__slots__}
    return {"at": now} | {name: value for name, value in values.items() if value is not None}
