"""Moves what waits for a digest or for quiet hours to end, when the choices behind it change."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from uuid import UUID

import sqlalchemy as sa

from ntf.channels.provider import Channel
from ntf.db import Tx
from ntf.db.base import Json
from ntf.db.settings import stored_settings
from ntf.deliveries import queue
from ntf.deliveries.models import NewDelivery
from ntf.directory.changes import TIMING_CHANGED
from ntf.notices.planning import planner, store, timing
from ntf.outbox.entries import Entry, enqueue
from ntf.runtime import Runtime

BATCH = 500

# One that has been tried waits for its provider, not for a choice, and keeps its time.
_HELD = sa.text(f"""
    SELECT d.id, d.channel, d.type, d.notice_id, d.person_id, d.not_before, d.expires_at
    FROM ntf.deliveries d JOIN ntf.notices n ON n.id = d.notice_id
    WHERE d.finished_at IS NULL AND d.status = 'PENDING' AND d.not_before > :now AND d.id > :after
      AND d.attempts = 0 AND d.memo IS NULL AND d.events = '[]'
      AND (CAST(:people AS text[]) IS NULL OR d.person_id = ANY(:people))
      AND (d.digest OR n.explanation @> jsonb_build_array(
          jsonb_build_object('channel', d.channel, 'reason', '{timing.QUIET_HOURS}')
      ))
    ORDER BY d.id LIMIT {BATCH} FOR UPDATE OF d
""")
_UNEXPLAIN = sa.text("""
    UPDATE ntf.notices SET explanation = (
        SELECT jsonb_agg(step ORDER BY place)
        FROM jsonb_array_elements(explanation) WITH ORDINALITY steps (step, place)
        WHERE step <> :step
    ) WHERE id = ANY(:ids)
""").bindparams(sa.bindparam("step", type_=Json))


async def follow_changes(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    """The outbox's consumer, for changes to the tenant's settings and to people's zones."""
    for entry in entries:
        await reschedule(tx, entry.body["people"], UUID(entry.body.get("after", "0" * 32)))


async def reschedule(tx: Tx, people: Collection[str] | None, after: UUID | None = None) -> None:
    """For these people, or for everyone. Past one batch, the rest is left to the outbox."""
    await planner.lock(tx)
    whose = None if people is None else list(people)
    held = await tx.all(_HELD, {"people": whose, "after": after or UUID(int=0), "now": tx.now})
    if not held:
        return
    # Read again, since the change may have been committed after this transaction began.
    settings = await stored_settings(tx)
    persons = await store.people(tx, {row.person_id for row in held})
    moved = []
    for row in held:
        person = persons[row.person_id]
        hold, until = timing.hold(person, settings, Channel(row.channel), tx.now, row.expires_at)
        if until != row.not_before:
            stored = NewDelivery(**row._asdict())
            moved.append(replace(stored, not_before=until, digest=hold == timing.DIGEST))
    await queue.reschedule(tx, moved)
    await _unexplain(tx, [delivery for delivery in moved if delivery.not_before is None])
    if len(held) == BATCH:
        await enqueue(tx, TIMING_CHANGED, {"people": whose, "after": str(held[-1].id)})


async def _unexplain(tx: Tx, released: Sequence[NewDelivery]) -> None:
    """What leaves at once must not be explained as held."""
    for channel in {delivery.channel for delivery in released}:
        reason = timing.DIGEST if channel == Channel.EMAIL else timing.QUIET_HOURS
        ids = [delivery.notice_id for delivery in released if delivery.channel == channel]
        await tx.execute(_UNEXPLAIN, {"step": {"channel": channel, "reason": reason}, "ids": ids})
