"""One notice in place of hundreds, when one change hands many requests over.

Each request still has its own events, for webhooks and for a tenant's subscriptions. They say
who gets a summary instead, and the shipped subscriptions pass those people over.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from ntf.db import Tx
from ntf.outbox.entries import EVENT, enqueue

MOST_SINGLE_NOTICES = 10

_BRING_A_TASK = ("ntf.task.created", "ntf.task.reassigned", "ntf.task.delegated")
_BLOCKED = "ntf.instance.blocked"


class _Received(BaseModel):
    person: str  # A field and not a key, so that erasure finds it.
    tasks: int


class Tally(BaseModel):
    """What a handover has brought so far."""

    received: list[_Received] = []
    blocked: int = 0

    def add(self, events: Sequence[tuple[str, dict[str, Any]]]) -> None:
        """Counts events that are yet to be saved, and marks those that a summary will cover."""
        brought = [data for event, data in events if event in _BRING_A_TASK]
        counts = Counter({each.person: each.tasks for each in self.received})
        counts.update(person for data in brought for person in data["approvers"])
        self.received = [_Received(person=person, tasks=n) for person, n in counts.items()]
        for data in brought:
            if many := [id for id in data["approvers"] if counts[id] > MOST_SINGLE_NOTICES]:
                data["summarised_for"] = many

        blocked = [data for event, data in events if event == _BLOCKED]
        self.blocked += len({data["instance_id"] for data in blocked})  # Not each branch or group.
        if self.blocked > MOST_SINGLE_NOTICES:
            for data in blocked:
                data["summarised"] = True

    async def announce(
        self, tx: Tx, delegator: str | None = None, not_before: datetime | None = None
    ) -> list[UUID]:
        summaries: list[dict[str, Any]] = [
            {"type": "ntf.handover.completed", "data": dict(each) | {"delegator": delegator}}
            for each in self.received
            if each.tasks > MOST_SINGLE_NOTICES
        ]
        if self.blocked > MOST_SINGLE_NOTICES:
            summaries.append({"type": "ntf.handover.blocked", "data": {"requests": self.blocked}})
        return await enqueue(tx, EVENT, *summaries, not_before=not_before)
