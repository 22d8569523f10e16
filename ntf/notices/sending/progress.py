"""Adds a provider's later word, such as a bounce, to the delivery. Its status does not change."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from ntf.channels.provider import Progress
from ntf.db import Tx
from ntf.db.base import Json
from ntf.db.engine import Row
from ntf.deliveries.models import Status
from ntf.deliveries.tables import deliveries
from ntf.notices.sending import resending
from ntf.notices.sending.failures import Failure, announce
from ntf.outbox.entries import Entry, enqueue
from ntf.runtime import Runtime

OUTBOX_KIND = "report"  # For one that must wait until its send is recorded.

_REPORTED = "ntf.message.reported"
_ORDER = [None, *Progress]
_LOST = (Progress.FAILED, Progress.BOUNCED)

_row = deliveries.c


async def note_reports(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    """The outbox's consumer. Reports may come in any order, even before the send is recorded."""
    for entry in entries:
        if entry.body["type"] == _REPORTED and entry.service is None:
            report = entry.body["data"]
            for delivery in await _carried_by(tx, report):
                if not resending.is_temporary(report):
                    await _note(tx, delivery, report, entry)
                elif delivery.status == Status.SENDING:
                    soon = tx.now + timedelta(seconds=1)
                    await enqueue(tx, OUTBOX_KIND, entry.body, not_before=soon)
                    break
                elif delivery.status != Status.PENDING:  # Else another attempt is coming anyway.
                    again = await resending.queue_again(runtime, tx, delivery, report)
                    await _note(tx, delivery, report, entry, lost=not again)


async def _carried_by(tx: Tx, report: dict[str, Any]) -> Sequence[Row]:
    """The message's latest delivery; for a digest, sent under its first entry's id, all."""
    with suppress(ValueError):  # A test message or a code has no delivery.
        named = _row.id == UUID(report["delivery_id"] or "")
        query = sa.select(deliveries).where(_row.channel == report["channel"]).with_for_update()
        found = await tx.all(query.where(named))
        if found and found[0].notice_id and found[0].replayed_at:
            latest = (_row.notice_id == found[0].notice_id) & _row.replayed_at.is_(None)
            return await tx.all(query.where(latest))
        if found and found[0].digest and found[0].reference:
            return await tx.all(query.where(_row.digest, _row.reference == found[0].reference))
        return found
    return []


async def _note(
    tx: Tx, delivery: Row, report: dict[str, Any], entry: Entry, lost: bool = True
) -> None:
    news = Progress(report["status"])
    furthest = max(news, delivery.progress, key=_ORDER.index)
    event = {
        "at": entry.created_at,
        "kind": news,
        "reason": report["reason"],
        "provider": report["provider"],
    }
    events = sa.func.ntf.with_event(_row.events, sa.literal(event, Json))
    await tx.execute(
        deliveries.update().where(_row.id == delivery.id).values(progress=furthest, events=events)
    )
    if lost and furthest in _LOST and delivery.progress not in _LOST:
        await announce(tx, [Failure.of(delivery, report["reason"])])
