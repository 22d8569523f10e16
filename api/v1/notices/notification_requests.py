"""What modules call: notice types, and requests to notify."""

from typing import Annotated
from uuid import UUID

from fastapi import Query

from api.deps import Authenticated, TenantTx, needs
from api.etags import ETag, IfMatch
from api.routing import Router
from ntf import editables
from ntf.access.permissions import Permission
from ntf.errors import Invalid
from ntf.notices.intake import requests
from ntf.notices.intake.requests import Receipt, RequestFilter, RequestView
from ntf.notices.models import CancelRequest, NoticeRequest
from ntf.notices.types import catalog
from ntf.notices.types.catalog import TypeView
from ntf.notices.types.definitions import NoticeType
from ntf.paging import Page, Paging
from ntf.values import Key

router = Router(tags=["notices"])


class NoticeTypeBody(NoticeType):
    """The path has the key, so the body need not repeat it."""

    key: Key = ""


@router.get("/notice-types")
async def list_notice_types(
    tx: TenantTx, caller: Authenticated, paging: Annotated[Paging, Query()]
) -> Page[TypeView]:
    return await catalog.list_types(tx, caller, paging)


@router.get("/notice-types/{key}")
async def get_notice_type(tx: TenantTx, caller: Authenticated, key: Key, etag: ETag) -> TypeView:
    return etag.sent_with(await catalog.get_type(tx, caller, key))


@router.put("/notice-types/{key}", dependencies=needs(Permission.NOTIFY))
async def put_notice_type(
    tx: TenantTx, caller: Authenticated, key: Key, body: NoticeTypeBody, etag: IfMatch
) -> TypeView:
    await etag.check(tx, caller, editables.notice_type(key))
    if body.key not in ("", key):
        raise Invalid.field("key", f"differs from the path's, {key!r}")
    return etag.sent_with(
        await catalog.register(tx, caller, NoticeType.parse(body.model_dump() | {"key": key}))
    )


@router.post("/notice-types/{key}/retire")
async def retire_notice_type(tx: TenantTx, caller: Authenticated, key: Key) -> TypeView:
    return await catalog.retire(tx, caller, key)


@router.post("/notice-types/{key}/disable")
async def disable_notice_type(tx: TenantTx, caller: Authenticated, key: Key) -> TypeView:
    """For the caller's tenant only."""
    return await catalog.set_enabled(tx, caller, key, False)


@router.post("/notice-types/{key}/enable")
async def enable_notice_type(tx: TenantTx, caller: Authenticated, key: Key) -> TypeView:
    return await catalog.set_enabled(tx, caller, key, True)


@router.post("/notification-requests", status_code=202, dependencies=needs(Permission.NOTIFY))
async def submit_notification_request(
    tx: TenantTx, caller: Authenticated, body: NoticeRequest
) -> Receipt:
    return await requests.submit(tx, caller, body)


@router.post("/notification-requests/cancel", status_code=202)
async def cancel_notification_request(
    tx: TenantTx, caller: Authenticated, body: CancelRequest
) -> Receipt:
    return await requests.submit(tx, caller, body)


@router.get("/notification-requests")
async def list_notification_requests(
    tx: TenantTx, caller: Authenticated, filter: Annotated[RequestFilter, Query()]
) -> Page[RequestView]:
    return await requests.list_requests(tx, caller, filter)


@router.get("/notification-requests/{id}")
async def get_notification_request(tx: TenantTx, caller: Authenticated, id: UUID) -> RequestView:
    return await requests.get_request(tx, caller, id)


@router.post("/notification-requests/{id}/replay", status_code=202)
async def replay_notification_request(tx: TenantTx, caller: Authenticated, id: UUID) -> RequestView:
    return await requests.replay(tx, caller, id)
