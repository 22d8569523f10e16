"""Writing to the outbox."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from ntf.db import Tx
from ntf.ids import new_id
from ntf.outbox.tables import outbox

EVENT = "event"


@dataclass(frozen=True, slots=True)
class Entry:
    id: UUID
    body: dict[str, Any]
    service: str | None
    created_at: datetime


@dataclass(frozen=True, slots=True)
class Event:
    id: str
    type: str
    data: dict[str, Any]
    service: str | None
    at: datetime

    @classmethod
    def of(cls, entry: Entry) -> "Event":
        """A module's event keeps the id that the module gave it."""
        body = entry.body
        event_id = body.get("id", str(entry.id))
        return cls(event_id, body["type"], body["data"], entry.service, entry.created_at)


async def enqueue(
    tx: Tx,
    kind: str,
    *bodies: dict[str, Any],
    service: str | None = None,
    not_before: datetime | None = None,
) -> list[UUID]:
    shared = {"kind": kind, "service": service, "available_at": not_before or tx.now}
    ids = [new_id() for _ in bodies]
    if bodies:
        rows = [{"id": id, "body": body, **shared} for id, body in zip(ids, bodies, strict=True)]
        await tx.execute(outbox.insert(), rows)
    return ids


async def emit(tx: Tx, type: str, data: dict[str, Any]) -> None:
    """Publishes one of NTF's own events to subscriptions and webhooks, if `tx` commits."""
    await enqueue(tx, EVENT, {"type": type, "data": data})
