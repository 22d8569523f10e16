"""What a tenant's admins decide about notices: wording overrides and subscriptions."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel

from api.deps import AppRuntime, Authenticated, TenantTx, needs
from api.etags import ETag, IfMatch
from api.routing import Router
from ntf import editables
from ntf.access.permissions import Permission
from ntf.db import Tx
from ntf.directory.spelling.known import Warnings, unheld_roles
from ntf.notices.intake import subscriptions
from ntf.notices.intake.subscriptions import NewSubscription, Subscription, SubscriptionFilter
from ntf.notices.types import overrides
from ntf.notices.types.overrides import (
    Override,
    OverrideFilter,
    Preview,
    PreviewRequest,
    SavedOverride,
)
from ntf.outbox.event_types import EVENT_TYPES, unknown_events
from ntf.paging import Page

router = Router(tags=["notice set-up"])


class SavedSubscription(Subscription):
    warnings: Warnings = ()


class EventType(BaseModel):
    key: str
    label: str


async def _with_warnings(tx: Tx, saved: Subscription) -> SavedSubscription:
    unknown = await unheld_roles(tx, (recipient.role for recipient in saved.recipients))
    warnings = (*unknown_events([saved.event_type]), *map(str, unknown))
    return SavedSubscription(**dict(saved), warnings=warnings)


@router.get("/event-types")
async def list_event_types(caller: Authenticated) -> Page[EventType]:
    """NTF's own events, for subscriptions and webhooks."""
    items = [EventType(key=key, label=label) for key, label in EVENT_TYPES.items()]
    return Page(items=items, next_cursor=None)


@router.get("/templates")
async def list_templates(
    tx: TenantTx, caller: Authenticated, filter: Annotated[OverrideFilter, Query()]
) -> Page[SavedOverride]:
    return await overrides.list_overrides(tx, caller, filter)


@router.put("/templates", dependencies=needs(Permission.TEMPLATE_MANAGE))
async def put_template(
    tx: TenantTx, caller: Authenticated, body: Override, etag: IfMatch
) -> SavedOverride:
    await etag.check(tx, caller, editables.wording(body.type, body.locale))
    return etag.sent_with(await overrides.put_override(tx, caller, body))


@router.post("/templates/preview", dependencies=needs(Permission.TEMPLATE_MANAGE))
async def preview_template(
    runtime: AppRuntime, tx: TenantTx, caller: Authenticated, body: PreviewRequest
) -> Preview:
    return await overrides.preview(tx, caller, body, runtime.config.url)


@router.get("/templates/{type}/{locale}")
async def get_template(
    tx: TenantTx, caller: Authenticated, type: str, locale: str, etag: ETag
) -> SavedOverride:
    return etag.sent_with(await overrides.get_override(tx, caller, type, locale))


@router.delete("/templates/{type}/{locale}", status_code=204)
async def delete_template(
    tx: TenantTx, caller: Authenticated, type: str, locale: str, etag: IfMatch
) -> None:
    await etag.check(tx, caller, editables.wording(type, locale))
    await overrides.delete_override(tx, caller, type, locale)


@router.get("/subscriptions")
async def list_subscriptions(
    tx: TenantTx, caller: Authenticated, filter: Annotated[SubscriptionFilter, Query()]
) -> Page[Subscription]:
    """The tenant's own; with `shipped=true`, those that every tenant has."""
    return await subscriptions.list_subscriptions(tx, caller, filter)


@router.post("/subscriptions", status_code=201, dependencies=needs(Permission.TENANT_MANAGE))
async def create_subscription(
    tx: TenantTx, caller: Authenticated, body: NewSubscription
) -> SavedSubscription:
    return await _with_warnings(tx, await subscriptions.create_subscription(tx, caller, body))


@router.get("/subscriptions/{id}")
async def get_subscription(
    tx: TenantTx, caller: Authenticated, id: str, etag: ETag
) -> Subscription:
    return etag.sent_with(await subscriptions.get_subscription(tx, caller, id))


@router.put("/subscriptions/{id}", dependencies=needs(Permission.TENANT_MANAGE))
async def update_subscription(
    tx: TenantTx, caller: Authenticated, id: str, body: NewSubscription, etag: IfMatch
) -> SavedSubscription:
    await etag.check(tx, caller, editables.subscription(id))
    saved = etag.sent_with(await subscriptions.update_subscription(tx, caller, id, body))
    return await _with_warnings(tx, saved)


@router.delete("/subscriptions/{id}", status_code=204)
async def delete_subscription(tx: TenantTx, caller: Authenticated, id: str, etag: IfMatch) -> None:
    await etag.check(tx, caller, editables.subscription(id))
    await subscriptions.delete_subscription(tx, caller, id)
