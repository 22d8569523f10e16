"""What an admin needs to create the app on a chat platform, and what they let chat show."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import Field
from sqlalchemy.dialects.postgresql import insert

from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.approvals.setup import request_types
from ntf.channels import registry
from ntf.channels.accounts.lookup import Accounts
from ntf.channels.accounts.setup import callback_url
from ntf.channels.chat import Manifest
from ntf.channels.provider import Channel
from ntf.chat import messages
from ntf.chat.tables import chat_hidden_fields
from ntf.db import Tx
from ntf.errors import Invalid, NotFound
from ntf.runtime import Runtime
from ntf.values import Key, Patch

LOCK = "chat fields"


class Guide(NamedTuple):
    steps: Sequence[str]
    callback_url: str
    manifest: Manifest | None


class ChatFields(Patch):
    hidden: tuple[Key, ...] = Field(
        default=(), max_length=1000, description="The request types whose fields stay out of chat."
    )


async def guide(runtime: Runtime, tx: Tx, caller: Caller, channel: Channel) -> Guide | None:
    """For the first account, or for the one that will be added under the provider's own name."""
    caller.require(Permission.TENANT_MANAGE)
    if (key := registry.chat_providers().get(channel)) is None:
        return None
    kind, name, settings = registry.chat_provider(channel), key, None
    for route in (await runtime.resource(Accounts).routes(tx, channel))[:1]:
        provider, name = route.account.provider, route.name
        settings = provider.settings if isinstance(provider, kind) else None
    url = callback_url(runtime, tx.tenant, channel, name)
    return Guide(kind.setup_steps, url, kind.manifest(url, settings))


async def get_manifest(runtime: Runtime, tx: Tx, caller: Caller, channel: Channel) -> Manifest:
    found = await guide(runtime, tx, caller, channel)
    if found is None:
        raise NotFound("This channel has no app manifest.")
    if found.manifest is None:
        raise NotFound("Add a provider first. The app package is made from its settings.")
    return found.manifest


async def get_fields(tx: Tx, caller: Caller) -> ChatFields:
    caller.require(Permission.TENANT_MANAGE)
    hidden = sorted(row.request_type for row in await tx.all(chat_hidden_fields.select()))
    return ChatFields(hidden=tuple(hidden))


async def put_fields(tx: Tx, caller: Caller, given: ChatFields) -> ChatFields:
    caller.require(Permission.TENANT_MANAGE)
    await tx.lock(LOCK)
    if "hidden" in given.model_fields_set:
        for key in sorted({*given.hidden} ^ {*(await get_fields(tx, caller)).hidden}):
            try:
                await show_fields(tx, caller, key, key not in given.hidden)
            except NotFound as error:
                raise Invalid.field("hidden", error.message) from None
    return await get_fields(tx, caller)


async def show_fields(tx: Tx, caller: Caller, key: str, show: bool) -> None:
    """The messages of open tasks follow."""
    caller.require(Permission.TENANT_MANAGE)
    await tx.lock(LOCK)
    await request_types.find(tx, key)
    hide = insert(chat_hidden_fields).values(request_type=key).on_conflict_do_nothing()
    change = chat_hidden_fields.delete().filter_by(request_type=key) if show else hide
    if await tx.first(change.returning(chat_hidden_fields)):
        action = "request_type.shown_in_chat" if show else "request_type.hidden_in_chat"
        await audit.record(tx, caller, action, key)
        await messages.check_type(tx, key)
