"""The record of messages about tasks, and asking for them to be checked when anything moves."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from ntf.approvals.tables import instances, tasks
from ntf.chat.tables import chat_messages
from ntf.db import Tx
from ntf.deliveries.tables import deliveries
from ntf.directory.queries import among
from ntf.ids import new_id
from ntf.outbox.entries import Entry, enqueue
from ntf.runtime import Runtime
from ntf.sweeps import Sweep, sweep

CHECK = "chat_check"  # An outbox kind: compare one message with its task.

_ABOUT_REQUESTS = ("ntf.task.", "ntf.instance.", "ntf.question.")

_row = chat_messages.c
_LIVE = sa.select(_row.id).where(~_row.settled)
_OF_INSTANCES = _row.instance_id == sa.any_(sa.bindparam("ids", type_=sa.ARRAY(sa.Uuid)))
_HEADING = sa.select(deliveries.c.content["title"].astext).where(
    deliveries.c.id == _row.delivery_id
)
WITH_HEADING = sa.select(chat_messages, _HEADING.scalar_subquery().label("heading"))


async def check(tx: Tx, ids: Collection[UUID], not_before: datetime | None = None) -> None:
    await enqueue(tx, CHECK, *({"id": str(id)} for id in ids), not_before=not_before)


async def track(tx: Tx, **message: Any) -> None:
    """It is checked at once: its task may have closed while it was on its way."""
    new = insert(chat_messages).values(id=new_id(), **message)
    known = new.on_conflict_do_update(
        index_elements=["tenant", "reference", "channel"],
        set_={"delivery_id": sa.func.coalesce(_row.delivery_id, new.excluded.delivery_id)},
    )
    await check(tx, await tx.scalars(known.returning(_row.id)))


async def follow_events(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    """An outbox consumer, as are the next two."""
    ids = {
        UUID(entry.body["data"]["instance_id"])
        for entry in entries
        if entry.service is None and entry.body["type"].startswith(_ABOUT_REQUESTS)
        if entry.body["data"].get("instance_id")
    }
    if ids:
        await check(tx, await tx.scalars(_LIVE.where(_OF_INSTANCES), {"ids": list(ids)}))


async def follow_delegates(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    """A delegate's right to act comes and goes with no change to the task."""
    assignee = sa.select(tasks.c.assignee).where(tasks.c.id == _row.task_id).scalar_subquery()
    await check(tx, await tx.scalars(_LIVE.where(_row.person_id != assignee)))


async def follow_contacts(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    """Buttons stop working when their channel is turned off, or their reader's address changes."""
    named = [entry.body["people"] for entry in entries]
    theirs = sa.true() if None in named else among(_row.person_id, set().union(*named))
    await check(tx, await tx.scalars(_LIVE.where(theirs)))


async def check_type(tx: Tx, request_type: str) -> None:
    type = sa.select(instances.c.request_type).where(instances.c.id == _row.instance_id)
    await check(tx, await tx.scalars(_LIVE.where(type.scalar_subquery() == request_type)))


async def redraw(tx: Tx, instance_ids: Collection[UUID]) -> None:
    """Settled ones too, since they may show a name or a title that has been erased."""
    theirs = sa.select(_row.id).where(_OF_INSTANCES)
    await check(tx, await tx.scalars(theirs, {"ids": list(instance_ids)}))


async def prune(runtime: Runtime, tenant: str) -> int:
    settled = Sweep(
        _row.id, lambda at: _row.settled & (_row.created_at < at.cutoff), _row.created_at
    )
    return await sweep(runtime, tenant, settled)
