"""Telling a delegate that a delegation has begun, and of the waiting tasks that it brings."""

from collections.abc import Sequence
from itertools import pairwise
from uuid import UUID

import sqlalchemy as sa

from ntf.approvals.background.changes import load_changes
from ntf.approvals.background.summaries import Tally
from ntf.approvals.rules.change import Change
from ntf.approvals.tables import delegations
from ntf.db import Tx
from ntf.outbox.entries import EVENT, Entry, emit, enqueue
from ntf.runtime import Runtime

_BATCH = 200
_HELD_BY_DELEGATORS = sa.text("""
    WITH RECURSIVE holders (id) AS (
        SELECT CAST(:delegator AS text)
        UNION SELECT d.delegator FROM holders JOIN ntf.delegations d ON d.delegate = holders.id
        WHERE d.revoked_at IS NULL AND d.starts_at <= :now AND :now < d.ends_at
    )
    SELECT DISTINCT instance_id FROM ntf.tasks
    WHERE closed_at IS NULL AND assignee = ANY(ARRAY(SELECT id FROM holders))
    ORDER BY instance_id
""")


async def announce_delegations(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    begun = await tx.all(
        delegations.update()
        .where(delegations.c.id.in_([UUID(entry.body["id"]) for entry in entries]))
        .where(delegations.c.announced_at.is_(None), delegations.c.revoked_at.is_(None))
        .where(delegations.c.starts_at <= tx.now, delegations.c.ends_at > tx.now)
        .values(announced_at=tx.now)
        .returning(delegations)
    )
    for delegation in begun:
        told = ("delegator", "delegate", "starts_on", "ends_on", "request_types")
        data = {name: getattr(delegation, name) for name in told}
        await emit(tx, "ntf.delegation.started", {"delegation_id": delegation.id, **data})
        await _announce_waiting(tx, delegation.delegator, delegation.delegate)


async def _announce_waiting(tx: Tx, delegator: str, delegate: str) -> None:
    held = await tx.scalars(_HELD_BY_DELEGATORS, {"delegator": delegator, "now": tx.now})
    tally = Tally()
    for first in range(0, len(held), _BATCH):
        events = []
        async for change in load_changes(tx, held[first : first + _BATCH]):
            _announce_tasks(change, delegator, delegate)
            events += change.events
        tally.add(events)
        await enqueue(tx, EVENT, *({"type": event, "data": data} for event, data in events))
    await tally.announce(tx, delegator)


def _announce_tasks(change: Change, delegator: str, delegate: str) -> None:
    for task in change.instance.tasks:
        reached = [
            person
            for person, via in change.able(task).items()
            if (delegator, delegate) in pairwise([task.assignee, *via, person])
        ]
        if reached:
            change.announce("ntf.task.delegated", task, reached)
