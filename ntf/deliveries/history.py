"""What admins see of deliveries: status and reasons, never content or addresses."""

from uuid import UUID

import sqlalchemy as sa

from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.deliveries.models import Delivery, HistoryFilter
from ntf.deliveries.queue import PUBLIC_COLUMNS
from ntf.deliveries.tables import deliveries
from ntf.errors import NotFound
from ntf.paging import Page

_row = deliveries.c


async def list_deliveries(tx: Tx, caller: Caller, where: HistoryFilter) -> Page[Delivery]:
    """Newest first."""
    caller.require(Permission.TENANT_MANAGE)
    equal = where.model_dump(exclude={"limit", "cursor", "since", "until"}, exclude_none=True)
    query = sa.select(*PUBLIC_COLUMNS).filter_by(**equal)
    if where.since:
        query = query.where(_row.created_at >= where.since)
    if where.until:
        query = query.where(_row.created_at < where.until)
    if cursor := where.cursor_id():
        query = query.where(_row.id < cursor)
    rows = await tx.all(query.order_by(_row.id.desc()).limit(where.limit + 1))
    return where.page([Delivery.model_validate(row) for row in rows], key=lambda found: found.id)


async def get_delivery(tx: Tx, caller: Caller, id: UUID) -> Delivery:
    caller.require(Permission.TENANT_MANAGE)
    row = await tx.first(sa.select(*PUBLIC_COLUMNS).where(_row.id == id))
    if row is None:
        raise NotFound("There is no such delivery.")
    return Delivery.model_validate(row)
