"""Channel set-up, test messages, usage and the suppression list."""

from typing import Annotated
from uuid import UUID

from fastapi import Depends, Query, Response
from pydantic import BeforeValidator

from api.deps import AppRuntime, Authenticated, Bearer, TenantTx, needs
from api.downloads import ANY_FILE, file_download
from api.etags import ETag, IfMatch
from api.routing import Router
from ntf import editables
from ntf.access.permissions import Caller, Permission
from ntf.channels.accounts import setup, test_messages
from ntf.channels.models import (
    ChannelInput,
    ChannelView,
    MonthOfUsage,
    ProviderKind,
    Suppression,
    SuppressionFilter,
    TestMessage,
    TestResult,
)
from ntf.channels.recipients import suppressions
from ntf.channels.registry import KnownChannel
from ntf.chat import setup as chat
from ntf.paging import Page
from ntf.values import at_most

router = Router(prefix="/channels", tags=["channels"])

ChannelName = Annotated[KnownChannel, BeforeValidator(str.upper)]


@router.get("")
async def list_channels(
    runtime: AppRuntime, tx: TenantTx, caller: Authenticated, etag: ETag
) -> Page[ChannelView]:
    return Page(items=etag.sent_with(await setup.list_channels(runtime, tx, caller)))


@router.put("", dependencies=needs(Permission.TENANT_MANAGE))
async def put_channels(
    runtime: AppRuntime,
    tx: TenantTx,
    caller: Authenticated,
    changes: Annotated[dict[KnownChannel, ChannelInput], *at_most(10)],
    etag: IfMatch,
) -> Page[ChannelView]:
    """Changes the channels named, all or none."""
    await etag.check(tx, caller, editables.channels(runtime))
    return Page(items=etag.sent_with(await setup.put_channels(runtime, tx, caller, changes)))


@router.get("/providers")
async def list_providers(caller: Authenticated) -> Page[ProviderKind]:
    caller.require(Permission.TENANT_MANAGE)
    return Page(items=setup.provider_kinds())


@router.get("/usage")
async def list_usage(tx: TenantTx, caller: Authenticated) -> Page[MonthOfUsage]:
    return Page(items=await setup.list_usage(tx, caller))


@router.get("/suppressions")
async def list_suppressions(
    tx: TenantTx, caller: Authenticated, where: Annotated[SuppressionFilter, Query()]
) -> Page[Suppression]:
    return await suppressions.list_suppressions(tx, caller, where)


@router.delete("/suppressions/{id}", status_code=204)
async def clear_suppression(tx: TenantTx, caller: Authenticated, id: UUID) -> None:
    await suppressions.clear_suppression(tx, caller, id)


@router.get("/chat-fields")
async def get_chat_fields(tx: TenantTx, caller: Authenticated, etag: ETag) -> chat.ChatFields:
    return etag.sent_with(await chat.get_fields(tx, caller))


@router.put("/chat-fields", dependencies=needs(Permission.TENANT_MANAGE))
async def put_chat_fields(
    tx: TenantTx, caller: Authenticated, body: chat.ChatFields, etag: IfMatch
) -> chat.ChatFields:
    await etag.check(tx, caller, editables.chat_fields())
    return etag.sent_with(await chat.put_fields(tx, caller, body))


@router.get("/{channel}/manifest", response_class=Response, responses=ANY_FILE)
async def get_manifest(
    runtime: AppRuntime, tx: TenantTx, caller: Authenticated, channel: ChannelName
) -> Response:
    """The file from which the app is created on a chat platform."""
    return file_download(*await chat.get_manifest(runtime, tx, caller, channel))


@router.get("/{channel}")
async def get_channel(
    runtime: AppRuntime, tx: TenantTx, caller: Authenticated, channel: ChannelName, etag: ETag
) -> ChannelView:
    return etag.sent_with(await setup.get_channel(runtime, tx, caller, channel))


@router.put("/{channel}", dependencies=needs(Permission.TENANT_MANAGE))
async def put_channel(
    runtime: AppRuntime,
    tx: TenantTx,
    caller: Authenticated,
    channel: ChannelName,
    change: ChannelInput,
    etag: IfMatch,
) -> ChannelView:
    await etag.check(tx, caller, editables.channel(runtime, channel))
    return etag.sent_with(await setup.put_channel(runtime, tx, caller, channel, change))


async def _admin(credentials: Bearer) -> Caller:
    """Unlike `needs`, this holds no connection while a provider answers."""
    caller = await credentials.caller()
    caller.require(Permission.TENANT_MANAGE)
    return caller


@router.post("/{channel}/test")
async def send_test_message(
    runtime: AppRuntime,
    caller: Annotated[Caller, Depends(_admin)],
    channel: ChannelName,
    test: TestMessage | None = None,
) -> Page[TestResult]:
    """Sends through each account now, and says how each answered."""
    return Page(
        items=await test_messages.send_test(runtime, caller, channel, test or TestMessage())
    )
