"""An endpoint's deliveries: the attempt log, dead letters, tests and replay."""

from collections.abc import Sequence
from uuid import UUID

import sqlalchemy as sa

from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.deliveries import queue
from ntf.deliveries.models import WEBHOOK, NewDelivery
from ntf.deliveries.tables import deliveries
from ntf.errors import Conflict, NotFound
from ntf.ids import new_id
from ntf.outbox.entries import Event
from ntf.paging import Page
from ntf.webhooks.backlog import DEAD_LETTER, REPLAYABLE
from ntf.webhooks.endpoints import get_endpoint
from ntf.webhooks.messages import delivery_of
from ntf.webhooks.models import (
    DeliveryFilter,
    Replay,
    Replayed,
    WebhookDelivery,
    WebhookDeliveryDetail,
)
from ntf.webhooks.rules import TEST_EVENT
from ntf.webhooks.tables import webhook_endpoints

_CHUNK = 500
_row = deliveries.c
_COLUMNS = [_row[name] for name in WebhookDelivery.model_fields]


async def list_deliveries(
    tx: Tx, caller: Caller, endpoint_id: UUID | None, where: DeliveryFilter
) -> Page[WebhookDelivery]:
    """Newest first, for one endpoint or for all that exist."""
    caller.require(Permission.WEBHOOK_MANAGE)
    query = sa.select(*_COLUMNS).order_by(_row.id.desc()).limit(where.limit + 1)
    if endpoint_id:
        await get_endpoint(tx, caller, endpoint_id)
        query = query.where(_row.endpoint_id == endpoint_id)
    else:
        query = query.where(_row.endpoint_id.in_(sa.select(webhook_endpoints.c.id)))
    if where.dead:
        query = query.where(DEAD_LETTER)
    if where.status:
        query = query.where(_row.status == where.status)
    if where.type:
        query = query.where(_row.type == where.type)
    if cursor := where.cursor_id():
        query = query.where(_row.id < cursor)
    found = [WebhookDelivery.model_validate(row) for row in await tx.all(query)]
    return where.page(found, key=lambda delivery: delivery.id)


async def get_delivery(
    tx: Tx, caller: Caller, endpoint_id: UUID, id: UUID
) -> WebhookDeliveryDetail:
    caller.require(Permission.WEBHOOK_MANAGE)
    query = sa.select(*_COLUMNS, _row.content.label("payload"))
    row = await tx.first(query.where(_row.id == id, _row.endpoint_id == endpoint_id))
    if row is None:
        raise NotFound("This endpoint has no such delivery.")
    return WebhookDeliveryDetail.model_validate(row)


async def send_test(tx: Tx, caller: Caller, endpoint_id: UUID) -> WebhookDeliveryDetail:
    """Queues one attempt, even to a disabled endpoint. Its result does not count against it."""
    await get_endpoint(tx, caller, endpoint_id)
    message_id = new_id()
    event = Event(str(message_id), TEST_EVENT, {"endpoint_id": endpoint_id}, None, tx.now)
    delivery = delivery_of(tx, endpoint_id, message_id, event)
    await queue.schedule(tx, [delivery])
    return await get_delivery(tx, caller, endpoint_id, delivery.id)


async def replay(tx: Tx, caller: Caller, endpoint_id: UUID, what: Replay) -> Replayed:
    """Each becomes a new delivery of the same message, since a final status never reopens."""
    if not (await get_endpoint(tx, caller, endpoint_id)).enabled:
        raise Conflict("This endpoint is disabled. Enable it first.", code="endpoint_disabled")
    if what.delivery_id:
        if not (await get_delivery(tx, caller, endpoint_id, what.delivery_id)).status.final:
            raise Conflict("This delivery is still being tried.", code="delivery_unfinished")
        chosen = _row.id == what.delivery_id
    else:
        finished = REPLAYABLE & _row.finished_at.is_not(None)
        chosen = (DEAD_LETTER if what.only_failed else finished) & (_row.created_at >= what.since)
    count, after = 0, UUID(int=0)
    while rows := await _mark_replayed(tx, endpoint_id, chosen & (_row.id > after)):
        await queue.schedule(tx, [_again(row) for row in rows])
        count, after = count + len(rows), rows[-1].id
    await audit.record(tx, caller, "webhook.replayed", str(endpoint_id), count=count)
    return Replayed(replayed=count)


async def _mark_replayed(
    tx: Tx, endpoint_id: UUID, chosen: sa.ColumnElement[bool]
) -> Sequence[Row]:
    # Locking first makes the second of two replays at once find nothing left.
    query = sa.select(_row.id, _row.type, _row.endpoint_id, _row.message_id, _row.content)
    query = query.where(_row.endpoint_id == endpoint_id, chosen).order_by(_row.id).limit(_CHUNK)
    rows = await tx.all(query.with_for_update())
    marked = deliveries.update().where(_row.id.in_([row.id for row in rows]))
    await tx.execute(marked.values(replayed_at=tx.now))
    return rows


def _again(row: Row) -> NewDelivery:
    return NewDelivery(
        channel=WEBHOOK,
        type=row.type,
        endpoint_id=row.endpoint_id,
        message_id=row.message_id,
        content=row.content,
    )
