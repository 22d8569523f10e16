"""Moving open tasks when the directory changes.

The moves are saved here, a batch to a transaction, and the workflows hear of them afterwards.
"""

import logging
from collections.abc import Sequence
from uuid import UUID

import sqlalchemy as sa

from ntf.approvals.background.affected import Affected
from ntf.approvals.background.changes import load_changes
from ntf.approvals.background.summaries import Tally
from ntf.approvals.background.turns import SignalTurns
from ntf.approvals.delegations.operations import revoke_those_of_leavers
from ntf.approvals.rules import steps
from ntf.approvals.rules.change import Change
from ntf.approvals.tables import instances
from ntf.approvals.writing import signals, store
from ntf.db import Tx
from ntf.outbox.entries import Entry, enqueue
from ntf.runtime import Runtime

log = logging.getLogger(__name__)

OUTBOX_KIND = "handover"
BATCH = 100
_BATCHES_READ = 10  # in one transaction, while few of them move


class Handover(SignalTurns):
    """How far one has come. An outbox entry carries it from each batch to the next."""

    affected: Affected
    after: UUID = UUID(int=0)
    tally: Tally = Tally()


async def follow_directory(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    async with runtime.db.tenant(tx.tenant) as barrier:
        await store.wait_for_commands(barrier)
    await revoke_those_of_leavers(tx)
    affected = await Affected.by(tx, [entry.body for entry in entries])
    await _advance(tx, Handover(affected=affected, next_signal_at=tx.now))


async def carry_on(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    """A tenant's handovers take turns, so that no transaction holds more than one batch."""
    oldest, *others = entries
    await enqueue(tx, OUTBOX_KIND, *(entry.body for entry in others))
    await _advance(tx, Handover.model_validate(oldest.body))


async def _advance(tx: Tx, handover: Handover) -> None:
    moving: list[UUID] = []
    for _ in range(_BATCHES_READ):
        ids = await handover.affected.instances(tx, handover.after, BATCH)
        still = {c.instance.id async for c in load_changes(tx, ids) if _reroute(c) is False}
        moving += [id for id in ids if id not in still]
        handover.after = max(ids, default=handover.after)
        finished = len(ids) < BATCH
        if finished or len(moving) >= BATCH:
            break
    await _move(tx, handover, moving)
    if finished:
        await handover.tally.announce(tx)
    else:
        await enqueue(tx, OUTBOX_KIND, handover.model_dump(mode="json"))


async def _move(tx: Tx, handover: Handover, ids: Sequence[UUID]) -> None:
    moved, left = [], set(ids)
    async for change in load_changes(tx, ids, lock=True):
        if (differs := _reroute(change)) is not None:
            left.remove(change.instance.id)
        if differs:
            moved.append(change)
    handover.tally.add([event for change in moved for event in change.events])
    for change in moved:
        await store.save(tx, change)
        await handover.signal(tx, change)
    if left:
        # A command holds it, a later release saved it, or its rules fail. Its own workflow can
        # wait for the first two, and tells the admins of the last.
        address = sa.select(instances.c.request_type, instances.c.subject)
        rows = await tx.all(address.where(instances.c.id.in_(left)))
        await enqueue(tx, signals.REFRESH, *(row._asdict() for row in rows))


def _reroute(change: Change) -> bool | None:
    """Whether that changed anything, or None if it failed: one instance must not stop the rest."""
    before = store.STATE.dump_json(change.instance)
    try:
        steps.reroute(change)
    except Exception:
        log.exception("Could not reroute the instance %s", change.instance.id)
        return None
    return store.STATE.dump_json(change.instance) != before
