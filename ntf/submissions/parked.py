"""Outbox entries that kept failing: seeing why, and trying them again."""

from datetime import datetime
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel

from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.errors import NotFound
from ntf.outbox.tables import outbox
from ntf.paging import Page, Paging
from ntf.phrases import Phrase

_PARKED = outbox.c.status == "PARKED"


class ParkedEntry(BaseModel):
    """Without the body, which may hold other people's content."""

    id: UUID
    kind: str
    type: str | None
    service: str | None
    error: str | None
    attempts: int
    created_at: datetime


class Replayed(BaseModel):
    replayed: int


async def list_parked(tx: Tx, caller: Caller, paging: Paging) -> Page[ParkedEntry]:
    caller.require(Permission.TENANT_MANAGE)
    about = sa.func.coalesce(outbox.c.body["type"].astext, outbox.c.body["request_type"].astext)
    columns = (outbox.c[name] for name in ParkedEntry.model_fields if name != "type")
    found = sa.select(*columns, sa.func.left(about, 64).label("type")).where(_PARKED)
    if cursor := paging.cursor_id():
        found = found.where(outbox.c.id > cursor)
    rows = await tx.all(found.order_by(outbox.c.id).limit(paging.limit + 1))
    return paging.page([ParkedEntry(**row._mapping) for row in rows], lambda entry: entry.id)


async def replay(tx: Tx, caller: Caller, entry_id: UUID | None = None) -> Replayed:
    """Gives one parked entry, or all of them, a fresh set of attempts."""
    caller.require(Permission.TENANT_MANAGE)
    again = outbox.update().where(_PARKED).values(status="PENDING", attempts=0, available_at=tx.now)
    if entry_id:
        again = again.where(outbox.c.id == entry_id)
    count = (await tx.execute(again)).rowcount
    if count:
        await audit.record(tx, caller, "outbox.replayed", str(entry_id or "all"), entries=count)
    elif entry_id:
        raise NotFound(Phrase("There is no parked entry %(entry_id)s.", entry_id=entry_id))
    return Replayed(replayed=count)
