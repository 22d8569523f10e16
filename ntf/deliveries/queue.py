"""Adding deliveries, withdrawing them and reading how they stand. All work on many at once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any
from uuid import UUID, uuid5

import sqlalchemy as sa

from ntf.db import Tx
from ntf.db.base import Json
from ntf.deliveries.models import Delivery, NewDelivery, Status
from ntf.deliveries.tables import deliveries
from ntf.ids import new_id
from ntf.outbox.entries import enqueue
from ntf.outbox.tables import outbox

# Kinds of outbox entry: a first attempt, which has its batch's id, and the start of a workflow.
FIRST_ATTEMPT = "send"
WORKFLOW = "delivery"
PRIORITY = "/priority"  # Ends the name of a channel's second lane.
BATCH_SIZE = 100
_ROWS_PER_INSERT = 500  # Encoding more at once would stall the event loop that approvals share.

PUBLIC_COLUMNS = [deliveries.c[name] for name in Delivery.model_fields]

_INSERT = sa.text("""
    INSERT INTO ntf.deliveries (
        id, channel, type, notice_id, person_id, endpoint_id, message_id, content, status, reason,
        batch, digest, not_before, expires_at, created_at, finished_at
    )
    SELECT id, channel, type, notice_id, person_id, endpoint_id, message_id, content, status,
        reason, batch, digest, coalesce(not_before, :now), expires_at, :now,
        CASE WHEN batch IS NULL THEN CAST(:now AS timestamptz) END
    FROM jsonb_populate_recordset(NULL::ntf.deliveries, :rows)
""").bindparams(sa.bindparam("rows", type_=Json))
_MOVE = sa.text("""
    UPDATE ntf.deliveries d
    SET batch = m.batch, digest = m.digest, not_before = coalesce(m.not_before, :now)
    FROM jsonb_populate_recordset(NULL::ntf.deliveries, :rows) m
    WHERE d.id = m.id AND d.id = ANY(:ids)
""").bindparams(sa.bindparam("rows", type_=Json))

# An attempt in flight cannot be called back: if it does not succeed, `cancel_reason` ends it.
_CANCEL = """
    UPDATE ntf.deliveries SET
        cancel_reason = :reason,
        status = CASE status WHEN 'PENDING' THEN 'CANCELLED' ELSE status END,
        reason = CASE status WHEN 'PENDING' THEN :reason ELSE reason END,
        finished_at = CASE status WHEN 'PENDING' THEN CAST(:now AS timestamptz) END
    WHERE id = ANY(ARRAY(
        SELECT id FROM ntf.deliveries WHERE {column} = ANY(:ids) AND finished_at IS NULL
        ORDER BY id FOR UPDATE
    ))
"""
_CANCEL_NOTICES = sa.text(_CANCEL.format(column="notice_id"))
_CANCEL_ENDPOINTS = sa.text(_CANCEL.format(column="endpoint_id"))
_OF_NOTICES = deliveries.c.notice_id == sa.any_(sa.bindparam("ids", type_=sa.ARRAY(sa.Uuid)))
_READ = sa.select(*PUBLIC_COLUMNS).where(_OF_NOTICES).order_by(deliveries.c.id)


def lane_of(channel: str, endpoint_id: UUID | None, priority: bool = False) -> str:
    """Deliveries that wait on the same outside party. No lane holds up another."""
    if endpoint_id:
        return f"{channel}/{endpoint_id}"
    return channel + PRIORITY if priority else channel


async def schedule(tx: Tx, new: Sequence[NewDelivery]) -> None:
    """Stores deliveries, to be sent once `tx` commits.

    Batches are formed within one call and each has a fixed cost, so pass all that you have.
    """
    if not new:
        return
    batch_of = await _form_batches(tx, new)
    for first in range(0, len(new), _ROWS_PER_INSERT):
        rows = [
            {name: getattr(delivery, name) for name in NewDelivery.__slots__}
            | {"batch": batch_of.get(delivery.id)}
            for delivery in new[first : first + _ROWS_PER_INSERT]
        ]
        await tx.execute(_INSERT, {"rows": rows, "now": tx.now})


async def reschedule(tx: Tx, held: Sequence[NewDelivery]) -> None:
    """Gives stored deliveries, which the caller has locked, another `not_before` and `digest`.

    They join new batches. The workflow of an old one ends when it wakes to find nothing.
    """
    if not held:
        return
    batch_of = await _form_batches(tx, held)
    rows = [
        {"id": d.id, "batch": batch_of[d.id], "digest": d.digest, "not_before": d.not_before}
        for d in held
    ]
    await tx.execute(_MOVE, {"rows": rows, "ids": list(batch_of), "now": tx.now})


async def _form_batches(tx: Tx, new: Sequence[NewDelivery]) -> dict[UUID, UUID]:
    """Each unfinished delivery's batch. One with nothing due goes straight to its workflow."""
    batch_of: dict[UUID, UUID] = {}
    starts: dict[UUID, dict[str, Any]] = {}
    due_now = []
    lanes: dict[str, list[NewDelivery]] = defaultdict(list)
    for delivery in new:
        if delivery.status.final:
            continue
        if delivery.digest:
            # Every entry of a digest finds the same batch, whichever transaction adds it.
            due = (delivery.not_before or tx.now).timestamp()
            batch_of[delivery.id] = batch = uuid5(UUID(int=0), f"{delivery.person_id}/{due}")
            starts[batch] = {"batch": str(batch), "lane": delivery.channel, "shared": True}
        else:
            lane = lane_of(delivery.channel, delivery.endpoint_id, delivery.priority)
            lanes[lane].append(delivery)
    for lane, queued in lanes.items():
        for first in range(0, len(queued), BATCH_SIZE):
            batch, members = new_id(), queued[first : first + BATCH_SIZE]
            batch_of |= {delivery.id: batch for delivery in members}
            if any((delivery.not_before or tx.now) <= tx.now for delivery in members):
                due_now.append({"id": batch, "kind": FIRST_ATTEMPT, "body": {"lane": lane}})
            else:
                starts[batch] = {"batch": str(batch), "lane": lane}
    if due_now:
        await tx.execute(outbox.insert(), due_now)
    await enqueue(tx, WORKFLOW, *starts.values())
    return batch_of


async def ask_for_workflow(tx: Tx, lane: str, batch: UUID) -> None:
    await enqueue(tx, WORKFLOW, {"batch": str(batch), "lane": lane})


async def cancel(tx: Tx, notice_ids: Collection[UUID], reason: str) -> int:
    """Stops the unsent deliveries of these notices, held and digest ones too. Says how many."""
    if not notice_ids:
        return 0
    params = {"ids": list(notice_ids), "reason": reason, "now": tx.now}
    return (await tx.execute(_CANCEL_NOTICES, params)).rowcount


async def cancel_for_endpoint(tx: Tx, endpoint_id: UUID, reason: str) -> None:
    await tx.execute(_CANCEL_ENDPOINTS, {"ids": [endpoint_id], "reason": reason, "now": tx.now})


async def of_notices(tx: Tx, notice_ids: Collection[UUID]) -> dict[UUID, list[Delivery]]:
    found: dict[UUID, list[Delivery]] = {notice_id: [] for notice_id in notice_ids}
    for row in await tx.all(_READ, {"ids": list(notice_ids)}):
        found[row.notice_id].append(Delivery.model_validate(row))
    return found


async def forget(tx: Tx, notice_ids: Collection[UUID]) -> None:
    """Deletes the deliveries of notices that are being pruned or erased."""
    await tx.execute(deliveries.delete().where(_OF_NOTICES), {"ids": list(notice_ids)})


def overall(statuses: Iterable[Status]) -> Status:
    """One status for a notice: unfinished while any delivery is, then the best that one reached."""
    found = set(statuses)
    return next((status for status in Status if status in found), Status.SKIPPED)
