"""A person's own notices and preferences."""

from typing import Annotated
from uuid import UUID

from fastapi import Header, Query
from fastapi.responses import StreamingResponse

from api.deps import Authenticated, Bearer, TenantTx
from api.etags import ETag, IfMatch
from api.routing import Router
from ntf import editables
from ntf.notices.centre import explanations, items, preferences, stream
from ntf.notices.centre.explanations import Explanation
from ntf.notices.centre.items import ActionResult, Notice, NoticeFilter, NoticePage, ReadAll
from ntf.notices.centre.preferences import TypeChoices
from ntf.notices.models import Preferences
from ntf.paging import Page

router = Router(tags=["notification centre"])


@router.get("/notifications")
async def list_notifications(
    tx: TenantTx, caller: Authenticated, filter: Annotated[NoticeFilter, Query()]
) -> NoticePage:
    return await items.list_notices(tx, caller, filter)


@router.get(
    "/notifications/stream",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def stream_notifications(
    credentials: Bearer, last_event_id: Annotated[UUID | None, Header()] = None
) -> StreamingResponse:
    """Server-sent events: `unread`, `notice`, `changed` and `removed`."""
    events = await stream.open_stream(credentials.runtime, credentials.session, last_event_id)
    return StreamingResponse(events, media_type="text/event-stream", headers=stream.HEADERS)


@router.post("/notifications/read-all")
async def mark_all_read(tx: TenantTx, caller: Authenticated) -> ReadAll:
    return await items.read_all(tx, caller)


@router.get("/notifications/{id}")
async def get_notification(tx: TenantTx, caller: Authenticated, id: UUID) -> Notice:
    return await items.get_notice(tx, caller, id)


@router.post("/notifications/{id}/read")
async def mark_read(tx: TenantTx, caller: Authenticated, id: UUID) -> Notice:
    return await items.mark(tx, caller, id, "read")


@router.post("/notifications/{id}/unread")
async def mark_unread(tx: TenantTx, caller: Authenticated, id: UUID) -> Notice:
    return await items.mark(tx, caller, id, "unread")


@router.post("/notifications/{id}/archive")
async def archive_notification(tx: TenantTx, caller: Authenticated, id: UUID) -> Notice:
    return await items.mark(tx, caller, id, "archive")


@router.post("/notifications/{id}/unarchive")
async def unarchive_notification(tx: TenantTx, caller: Authenticated, id: UUID) -> Notice:
    return await items.mark(tx, caller, id, "unarchive")


@router.post("/notifications/{id}/actions/{key}")
async def use_notification_action(
    tx: TenantTx, caller: Authenticated, id: UUID, key: str
) -> ActionResult:
    return await items.use_action(tx, caller, id, key)


@router.get("/notifications/{id}/explanation")
async def explain_notification(tx: TenantTx, caller: Authenticated, id: UUID) -> Explanation:
    return await explanations.explain(tx, caller, id)


@router.get("/preferences")
async def get_preferences(tx: TenantTx, caller: Authenticated, etag: ETag) -> Preferences:
    return etag.sent_with(await preferences.get_preferences(tx, caller))


@router.put("/preferences")
async def put_preferences(
    tx: TenantTx, caller: Authenticated, body: Preferences, etag: IfMatch
) -> Preferences:
    """Replaces them all."""
    await etag.check(tx, caller, editables.preferences(caller))
    return etag.sent_with(await preferences.put_preferences(tx, caller, body))


@router.get("/preferences/types")
async def list_preference_choices(tx: TenantTx, caller: Authenticated) -> Page[TypeChoices]:
    """What the preferences come to, for each type and channel."""
    return await preferences.list_choices(tx, caller)
