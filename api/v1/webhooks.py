"""Webhook endpoints and their deliveries."""

from typing import Annotated
from uuid import UUID

from fastapi import Query

from api.deps import AppRuntime, Authenticated, TenantTx, needs
from api.etags import ETag, IfMatch
from api.routing import Router
from ntf import editables
from ntf.access.permissions import Permission
from ntf.paging import Page, Paging
from ntf.webhooks import endpoints, history
from ntf.webhooks.models import (
    DeliveryFilter,
    Endpoint,
    EndpointChange,
    EndpointWithSecret,
    NewEndpoint,
    Replay,
    Replayed,
    Rotation,
    WebhookDelivery,
    WebhookDeliveryDetail,
)

router = Router(prefix="/webhooks", tags=["Webhooks"])


@router.post("", status_code=201, dependencies=needs(Permission.WEBHOOK_MANAGE))
async def create_webhook(
    runtime: AppRuntime, tx: TenantTx, caller: Authenticated, new: NewEndpoint
) -> EndpointWithSecret:
    return await endpoints.create_endpoint(runtime, tx, caller, new)


@router.get("")
async def list_webhooks(
    tx: TenantTx, caller: Authenticated, paging: Annotated[Paging, Query()]
) -> Page[Endpoint]:
    return await endpoints.list_endpoints(tx, caller, paging)


@router.get("/dead-letters")
async def list_dead_letters(
    tx: TenantTx, caller: Authenticated, paging: Annotated[Paging, Query()]
) -> Page[WebhookDelivery]:
    where = DeliveryFilter(dead=True, **paging.model_dump())
    return await history.list_deliveries(tx, caller, None, where)


@router.get("/{id}")
async def get_webhook(tx: TenantTx, caller: Authenticated, id: UUID, etag: ETag) -> Endpoint:
    return etag.sent_with(await endpoints.get_endpoint(tx, caller, id))


@router.put("/{id}", operation_id="put_webhook", dependencies=needs(Permission.WEBHOOK_MANAGE))
@router.patch("/{id}", dependencies=needs(Permission.WEBHOOK_MANAGE))
async def change_webhook(
    runtime: AppRuntime,
    tx: TenantTx,
    caller: Authenticated,
    id: UUID,
    change: EndpointChange,
    etag: IfMatch,
) -> Endpoint:
    await etag.check(tx, caller, editables.endpoint(id))
    return etag.sent_with(await endpoints.change_endpoint(runtime, tx, caller, id, change))


@router.delete("/{id}", status_code=204)
async def delete_webhook(tx: TenantTx, caller: Authenticated, id: UUID, etag: IfMatch) -> None:
    await etag.check(tx, caller, editables.endpoint(id))
    await endpoints.delete_endpoint(tx, caller, id)


@router.post("/{id}/test", status_code=202)
async def test_webhook(tx: TenantTx, caller: Authenticated, id: UUID) -> WebhookDeliveryDetail:
    return await history.send_test(tx, caller, id)


@router.post("/{id}/rotate-secret")
async def rotate_webhook_secret(
    runtime: AppRuntime,
    tx: TenantTx,
    caller: Authenticated,
    id: UUID,
    rotation: Rotation | None = None,
) -> EndpointWithSecret:
    return await endpoints.rotate_secret(runtime, tx, caller, id, rotation or Rotation())


@router.post("/{id}/replay", status_code=202)
async def replay_webhook(tx: TenantTx, caller: Authenticated, id: UUID, what: Replay) -> Replayed:
    return await history.replay(tx, caller, id, what)


@router.get("/{id}/deliveries")
async def list_webhook_deliveries(
    tx: TenantTx, caller: Authenticated, id: UUID, where: Annotated[DeliveryFilter, Query()]
) -> Page[WebhookDelivery]:
    return await history.list_deliveries(tx, caller, id, where)


@router.get("/{id}/deliveries/{delivery_id}")
async def get_webhook_delivery(
    tx: TenantTx, caller: Authenticated, id: UUID, delivery_id: UUID
) -> WebhookDeliveryDetail:
    return await history.get_delivery(tx, caller, id, delivery_id)
