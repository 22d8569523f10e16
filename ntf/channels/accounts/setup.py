"""An admin's view of the tenant's channels, and changes to them."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from ntf.access import audit
from ntf.access.differences import difference
from ntf.access.permissions import Caller, Permission
from ntf.channels import registry
from ntf.channels.accounts import usage
from ntf.channels.accounts.lookup import Accounts
from ntf.channels.accounts.sealing import seal_accounts, secrets_of, secrets_version
from ntf.channels.models import (
    AccountView,
    ChannelInput,
    ChannelView,
    MonthOfUsage,
    Problem,
    ProviderKind,
)
from ntf.channels.provider import Channel, Provider, ProviderSettings
from ntf.channels.routes import Account
from ntf.channels.tables import channel_alerts, channel_setups, channel_usage, failing_accounts
from ntf.db import Tx
from ntf.db.settings import save_settings, stored_settings
from ntf.directory.changes import announce_contact
from ntf.errors import Invalid
from ntf.runtime import Runtime


def provider_kinds() -> list[ProviderKind]:
    """Every installed provider, with the JSON Schema from which a form is drawn."""
    kinds = {key: registry.provider_class(key) for key in registry.installed()}
    return [
        ProviderKind(
            provider=key,
            label=kind.label,
            channel=kind.channel,
            settings_schema=kind.settings_model.model_json_schema(),
        )
        for key, kind in kinds.items()
    ]


async def list_channels(runtime: Runtime, tx: Tx, caller: Caller) -> list[ChannelView]:
    caller.require(Permission.TENANT_MANAGE)
    setups = await runtime.resource(Accounts).setups(tx)
    rows = await tx.all(sa.select(channel_setups))
    caps = {row.channel: row.monthly_cap for row in rows}
    versions = {
        (row.channel, own["name"]): secrets_version(own) for row in rows for own in row.accounts
    }
    used = await usage.units_used(tx)
    problems = {
        (row.channel, row.account, row.shared): Problem(**row._mapping)
        for row in await tx.all(sa.select(failing_accounts))
    }
    return [
        ChannelView(
            channel=channel,
            enabled=channel in tx.settings.channels_enabled,
            uses_defaults=all(route.account.shared for route in setup.routes),
            providers=[
                _view(
                    runtime,
                    tx,
                    route.account,
                    problems.get((channel, route.name, route.account.shared)),
                    versions.get((channel, route.name), 1),
                )
                for route in setup.routes
            ],
            monthly_cap=caps.get(channel),
            cap_in_force=setup.cap,
            used_this_month=used.get(channel, 0) if channel in usage.METERED else None,
        )
        for channel, setup in setups.items()
    ]


async def get_channel(runtime: Runtime, tx: Tx, caller: Caller, channel: Channel) -> ChannelView:
    views = await list_channels(runtime, tx, caller)
    return views[registry.outside_channels().index(outside(channel))]


async def put_channel(
    runtime: Runtime, tx: Tx, caller: Caller, channel: Channel, change: ChannelInput
) -> ChannelView:
    caller.require(Permission.TENANT_MANAGE)
    channel = outside(channel)
    if change.monthly_cap is not None and channel not in usage.METERED:
        raise Invalid.field("monthly_cap", "only SMS and WhatsApp are metered")
    await tx.lock("channels")
    was = _audited(await get_channel(runtime, tx, caller, channel))
    before = await tx.first(sa.select(channel_setups).where(channel_setups.c.channel == channel))
    earlier = await _own_settings(runtime, tx, channel)
    row = {
        "accounts": before.accounts if before else [],
        "monthly_cap": before.monthly_cap if before else None,
    }
    if "providers" in change.model_fields_set:
        row["accounts"] = await seal_accounts(runtime, channel, change.providers, row["accounts"])
    if "monthly_cap" in change.model_fields_set:
        row["monthly_cap"] = change.monthly_cap
    await tx.execute(
        insert(channel_setups)
        .values(channel=channel, **row)
        .on_conflict_do_update(constraint=channel_setups.primary_key, set_=row)
    )
    # A changed account has yet to fail. One that is only moved down the order is still failing.
    now = await _own_settings(runtime, tx, channel)
    unchanged = [name for name in now if now[name] == earlier.get(name)]
    own = failing_accounts.delete().filter_by(channel=channel, shared=False)
    await tx.execute(own.where(failing_accounts.c.account.not_in(unchanged)))
    # If the trouble outlasts this change, that is news again.
    await tx.execute(channel_alerts.delete().where(channel_alerts.c.channel == channel))
    view = await get_channel(runtime, tx, caller, channel)
    if change.enabled is not None:
        await _switch(tx, channel, change.enabled)
        view.enabled = change.enabled
    details = _audited(view) | difference(was, _audited(view))
    await audit.record(tx, caller, "channel.changed", channel, **details)
    return view


def _audited(view: ChannelView) -> dict[str, Any]:
    names = [account.name for account in view.providers if not view.uses_defaults]
    return {"providers": names, "monthly_cap": view.monthly_cap, "enabled": view.enabled}


async def put_channels(
    runtime: Runtime, tx: Tx, caller: Caller, changes: Mapping[Channel, ChannelInput]
) -> list[ChannelView]:
    views = {view.channel: view for view in await list_channels(runtime, tx, caller)}
    for channel, change in changes.items():
        views[channel] = await put_channel(runtime, tx, caller, channel, change)
    return list(views.values())


async def list_usage(tx: Tx, caller: Caller) -> list[MonthOfUsage]:
    caller.require(Permission.TENANT_MANAGE)
    newest_first = channel_usage.c.month.desc(), channel_usage.c.channel
    rows = await tx.all(sa.select(channel_usage).order_by(*newest_first).limit(200))
    return [MonthOfUsage(**row._mapping) for row in rows]


def outside(channel: Channel) -> Channel:
    if channel == Channel.IN_APP:
        raise Invalid.field("channel", "the inbox needs no set-up and is always on")
    return channel


def callback_url(runtime: Runtime, tenant: str, channel: Channel, account: str) -> str:
    return f"{runtime.config.url}/v1/ntf/callbacks/{tenant}/{channel}/{account}"


async def _own_settings(runtime: Runtime, tx: Tx, channel: Channel) -> dict[str, ProviderSettings]:
    routes = await runtime.resource(Accounts).routes(tx, channel)
    return {r.name: r.account.provider.settings for r in routes if not r.account.shared}


async def _switch(tx: Tx, channel: Channel, on: bool) -> None:
    stored = await stored_settings(tx, lock=True)
    before = {*stored.channels_enabled}
    enabled = registry.in_order(before | {channel} if on else before - {channel})
    await save_settings(
        tx, stored.model_copy(update={"channels_enabled": tuple(map(str, enabled))})
    )
    if on != (channel in before):
        await announce_contact(tx)


def _view(
    runtime: Runtime, tx: Tx, account: Account, problem: Problem | None, version: int
) -> AccountView:
    # The operator's settings are not the tenant's to read.
    settings = ProviderSettings() if account.shared else account.provider.settings
    secrets = set(secrets_of(settings))
    takes_reports = type(account.provider).receive is not Provider.receive
    listens = not account.shared and (takes_reports or account.channel in registry.chat_providers())
    url = callback_url(runtime, tx.tenant, account.channel, account.name)
    return AccountView(
        name=account.name,
        provider=account.key,
        settings=settings.model_dump(mode="json", exclude=secrets, exclude_none=True),
        secrets_set=sorted(name for name, secret in secrets_of(settings).items() if secret),
        secrets_version=version,
        callback_url=url if listens else None,
        pace=account.pace,
        pace_in_force=account.pace_in_force,
        problem=problem,
    )
