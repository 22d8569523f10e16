"""Managing a tenant's endpoints and their secrets."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

import httpx
import sqlalchemy as sa

from ntf.access import audit
from ntf.access.differences import difference
from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.deliveries import queue
from ntf.errors import Conflict, Invalid, NotFound
from ntf.ids import new_id
from ntf.net.addresses import AddressError
from ntf.outbox.event_types import unknown_events
from ntf.paging import Page, Paging
from ntf.phrases import Phrase
from ntf.runtime import Runtime
from ntf.webhooks.backlog import backlogs
from ntf.webhooks.models import (
    Endpoint,
    EndpointChange,
    EndpointWithSecret,
    NewEndpoint,
    Rotation,
)
from ntf.webhooks.posting import Poster
from ntf.webhooks.rules import new_secret
from ntf.webhooks.tables import webhook_endpoints as endpoints

MAX_ENDPOINTS = 20
MAX_OLD_SECRETS = 10  # Each adds a signature to every request.
DELETED = "endpoint_deleted"


async def create_endpoint(
    runtime: Runtime, tx: Tx, caller: Caller, new: NewEndpoint
) -> EndpointWithSecret:
    caller.require(Permission.WEBHOOK_MANAGE)
    await _check_address(runtime, new.url)
    await tx.lock("webhook endpoints")
    if await tx.scalar(sa.select(sa.func.count()).select_from(endpoints)) >= MAX_ENDPOINTS:
        message = Phrase(
            "A tenant has at most %(most)s webhook endpoints. Delete one first.", most=MAX_ENDPOINTS
        )
        raise Invalid(message, code="too_many_endpoints")
    secret = new_secret()
    made = {"id": new_id(), "secret": runtime.secrets.encrypt(secret), "created_at": tx.now}
    row = await tx.one(endpoints.insert().values(**new.model_dump(), **made).returning(endpoints))
    await _audit(tx, caller, "webhook.created", row)
    return await _with_secret(tx, row, secret)


async def list_endpoints(tx: Tx, caller: Caller, paging: Paging) -> Page[Endpoint]:
    caller.require(Permission.WEBHOOK_MANAGE)
    query = sa.select(endpoints).order_by(endpoints.c.id).limit(paging.limit + 1)
    if cursor := paging.cursor_id():
        query = query.where(endpoints.c.id > cursor)
    found = await _views(tx, await tx.all(query))
    return paging.page(found, key=lambda endpoint: endpoint.id)


async def get_endpoint(tx: Tx, caller: Caller, id: UUID) -> Endpoint:
    caller.require(Permission.WEBHOOK_MANAGE)
    return await _view(tx, await _load(tx, id))


async def change_endpoint(
    runtime: Runtime, tx: Tx, caller: Caller, id: UUID, change: EndpointChange
) -> Endpoint:
    before = await get_endpoint(tx, caller, id)
    values = change.model_dump(include={"url", "event_types"}, exclude_none=True)
    values |= change.model_dump(include={"description"}, exclude_unset=True)
    if change.url and change.url != before.url:
        await _check_address(runtime, change.url)
        values["failing_since"] = None
    if change.enabled not in (None, before.enabled):
        values |= {"disabled_reason": None if change.enabled else "manual", "failing_since": None}
    if not values:
        return before
    await tx.lock("webhook endpoints")
    was = _audited(await _load(tx, id))
    row = await _update(tx, id, values)
    await _audit(tx, caller, "webhook.changed", row, **difference(was, _audited(row)))
    return await _view(tx, row)


async def delete_endpoint(tx: Tx, caller: Caller, id: UUID) -> None:
    caller.require(Permission.WEBHOOK_MANAGE)
    await tx.lock("webhook endpoints")
    row = await _load(tx, id)
    left = await _view(tx, row)
    # Deliveries first, then the endpoint: the order in which recording an attempt locks them.
    await queue.cancel_for_endpoint(tx, id, DELETED)
    await tx.execute(endpoints.delete().where(endpoints.c.id == id))
    await _audit(tx, caller, "webhook.deleted", row, undelivered=left.pending + left.dead_letters)


async def rotate_secret(
    runtime: Runtime, tx: Tx, caller: Caller, id: UUID, rotation: Rotation
) -> EndpointWithSecret:
    caller.require(Permission.WEBHOOK_MANAGE)
    await tx.lock("webhook endpoints")
    row = await _load(tx, id)
    now = tx.now.timestamp()
    until = now + rotation.overlap_hours * 3600
    older = [{"secret": row.secret, "until": until}, *row.old_secrets]
    older = [old | {"until": min(old["until"], until)} for old in older]
    older = [old for old in older if old["until"] > now]
    if len(older) > MAX_OLD_SECRETS:
        message = Phrase(
            "%(count)s older secrets still sign. Wait, or let the old one stop at once.",
            count=MAX_OLD_SECRETS,
        ).in_api(f"{MAX_OLD_SECRETS} older secrets still sign. Wait, or give overlap_hours 0.")
        raise Conflict(message, code="too_many_secrets")
    secret = new_secret()
    row = await _update(tx, id, {"secret": runtime.secrets.encrypt(secret), "old_secrets": older})
    await _audit(tx, caller, "webhook.secret_rotated", row)
    return await _with_secret(tx, row, secret)


async def _check_address(runtime: Runtime, url: str) -> None:
    try:
        await runtime.resource(Poster).addresses(httpx.URL(url))
    except AddressError as error:
        raise Invalid.field("url", str(error), code=error.reason) from None


async def _load(tx: Tx, id: UUID) -> Row:
    return _found(await tx.first(sa.select(endpoints).where(endpoints.c.id == id)))


async def _update(tx: Tx, id: UUID, values: dict[str, Any]) -> Row:
    change = endpoints.update().where(endpoints.c.id == id).values(values)
    return _found(await tx.first(change.returning(endpoints)))


def _found(row: Row | None) -> Row:
    if row is None:
        raise NotFound("There is no such webhook endpoint.")
    return row


async def _views(tx: Tx, rows: Sequence[Row]) -> list[Endpoint]:
    behind = await backlogs(tx, [row.id for row in rows])
    return [
        Endpoint(**row._asdict(), **dict(behind[row.id]), warnings=unknown_events(row.event_types))
        for row in rows
    ]


async def _view(tx: Tx, row: Row) -> Endpoint:
    [view] = await _views(tx, [row])
    return view


async def _with_secret(tx: Tx, row: Row, secret: str) -> EndpointWithSecret:
    return EndpointWithSecret(**dict(await _view(tx, row)), secret=secret)


async def _audit(tx: Tx, caller: Caller, action: str, row: Row, **more: Any) -> None:
    await audit.record(tx, caller, action, str(row.id), **_audited(row), **more)


def _audited(row: Row) -> dict[str, Any]:
    # Only the host: a path or a query is often a secret.
    host = httpx.URL(row.url).host
    return {"host": host, "enabled": row.disabled_reason is None, "event_types": row.event_types}
