"""Which accounts a tenant sends through: its own, or else the operator's defaults."""

import asyncio
import json
import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from pydantic import ValidationError

from ntf.channels import registry
from ntf.channels.accounts import usage
from ntf.channels.provider import (
    Answer,
    Channel,
    Message,
    Misconfigured,
    Pace,
    Provider,
    ProviderSettings,
)
from ntf.channels.providers.smtp import SmtpProvider
from ntf.channels.providers.smtp_settings import SmtpSettings, pace_of_url
from ntf.channels.routes import Account, Route
from ntf.channels.tables import channel_setups, failing_accounts
from ntf.config import Config
from ntf.db import Tx
from ntf.errors import Invalid
from ntf.net.addresses import UNRESTRICTED, AddressGuard
from ntf.runtime import Runtime

log = logging.getLogger(__name__)

_UNUSED_SECONDS = 900  # Then an account's connections are closed, as after it was replaced.
# Health comes with the set-up, so that a round of sends asks one question and not two.
_SETUPS = sa.union_all(
    sa.select(
        *channel_setups.c["channel", "accounts", "monthly_cap"],
        sa.null().label("account"),
        sa.null().label("shared"),
    ),
    sa.select(
        failing_accounts.c.channel, sa.null(), sa.null(), *failing_accounts.c["account", "shared"]
    ),
)


@dataclass(frozen=True, slots=True)
class Setup:
    """A tenant's channel: its routes in order of failover, and the cap in force."""

    routes: Sequence[Route]
    cap: int | None


class Accounts:
    """Keeps providers and their connections. Get it with `runtime.resource(Accounts)`."""

    def __init__(self, runtime: Runtime) -> None:
        self.guard = AddressGuard.of(runtime.config)
        self.defaults = default_accounts(runtime.config)
        self._default_caps = {Channel(c): cap for c, cap in runtime.config.monthly_caps.items()}
        self._runtime = runtime
        # Keyed by the stored row, so a change made by any process shows on the next read.
        self._setups: dict[tuple[str, Channel, str], Setup] = {}
        self._swept_at = time.monotonic()

    async def routes(self, tx: Tx, channel: Channel) -> Sequence[Route]:
        """To be tried in order, once `tx` has ended. Empty if the channel is not set up."""
        return (await self.setups(tx))[channel].routes

    def operators_routes(self, tenant: str, channel: Channel) -> Sequence[Route]:
        """The defaults, whatever the tenant has set up."""
        return self._setup(tenant, channel, [], None).routes

    def last_known(self, tenant: str, channel: Channel, name: str) -> Account | None:
        """One of the tenant's own, as this process last read it. It needs no database."""
        routes = [
            route
            for key, setup in self._setups.items()
            if key[:2] == (tenant, channel)
            for route in setup.routes
            if route.name == name and not route.account.shared
        ]
        return max(routes, key=lambda route: route.used_at).account if routes else None

    async def setups(self, tx: Tx) -> dict[Channel, Setup]:
        await self._close_unused()
        rows = await tx.all(_SETUPS)
        stored = {row.channel: (row.accounts, row.monthly_cap) for row in rows if not row.account}
        failing = {(row.channel, row.account, row.shared) for row in rows if row.account}
        found = {
            channel: self._setup(tx.tenant, channel, *stored.get(channel, ([], None)))
            for channel in registry.outside_channels()
        }
        for channel, setup in found.items():
            for route in setup.routes:
                route.health.failing = (channel, route.name, route.account.shared) in failing
        return found

    async def aclose(self) -> None:
        await _close(list(self._setups.values()), self.defaults)

    def _setup(
        self, tenant: str, channel: Channel, own: list[dict[str, Any]], cap: int | None
    ) -> Setup:
        key = tenant, channel, repr((own, cap))
        if key not in self._setups:
            accounts = [self._open(channel, stored) for stored in own]
            if not own:
                accounts = [account for account in self.defaults if account.channel == channel]
                cap = usage.lower_cap(cap, self._default_caps.get(channel))
            routes = [
                Route(self._runtime, tenant, account, cap, has_backup=account is not accounts[-1])
                for account in accounts
            ]
            self._setups[key] = Setup(routes, cap)
        for route in self._setups[key].routes:
            route.used_at = time.monotonic()
        return self._setups[key]

    def _open(self, channel: Channel, stored: Mapping[str, Any]) -> Account:
        name, key = stored["name"], stored["provider"]
        try:
            values = json.loads(self._runtime.secrets.decrypt(stored["sealed"]))
            settings = registry.tenant_settings(key, values, self.guard)
            provider = registry.provider_class(key)(settings, self.guard)
        except Exception as error:  # A changed NTF_SECRET, or a third party's package is gone.
            log.error("The %s account %s cannot be opened: %s", channel, name, type(error).__name__)
            provider = Unreadable(ProviderSettings(), self.guard)
        return Account(
            name, key, channel, provider, shared=False, pace=Pace(**stored.get("pace", {}))
        )

    async def _close_unused(self) -> None:
        now = time.monotonic()
        if now - self._swept_at < _UNUSED_SECONDS:
            return
        self._swept_at = now
        unused = [
            key
            for key, setup in self._setups.items()
            if all(now - route.used_at > _UNUSED_SECONDS for route in setup.routes)
        ]
        await _close([self._setups.pop(key) for key in unused])


class Unreadable(Provider[ProviderSettings]):
    """Stands in for an account whose settings cannot be read, so that its messages wait."""

    async def send(self, message: Message) -> Answer:
        return Misconfigured("settings_unreadable")


async def _close(setups: Sequence[Setup], also: Sequence[Account] = ()) -> None:
    own = [route.account for setup in setups for route in setup.routes if not route.account.shared]
    await asyncio.gather(*(a.provider.close() for a in [*own, *also]), return_exceptions=True)


def default_accounts(config: Config) -> list[Account]:
    """`NTF_PROVIDERS` in its order, then `NTF_SMTP_URL`."""
    found: list[tuple[str, str, Provider[Any], Pace]] = []
    variable = "NTF_PROVIDERS"
    try:
        for given in config.providers:
            kind = registry.provider_class(given.provider)
            if kind.channel in registry.chat_providers():
                raise ValueError(f"{given.provider} is for each tenant to set up, with its own app")
            provider = kind(kind.settings_model.model_validate(given.settings), UNRESTRICTED)
            found.append(
                (given.name or given.provider, given.provider, provider, Pace(**given.pace))
            )
        if config.smtp_url:
            variable = "NTF_SMTP_URL or NTF_MAIL_FROM"
            settings = SmtpSettings.from_url(config.smtp_url, config.mail_from)
            pace = pace_of_url(config.smtp_url)
            found.append(("smtp", "smtp", SmtpProvider(settings, UNRESTRICTED), pace))
    except ValidationError as error:
        raise Invalid.field(variable, Invalid.from_pydantic(error.errors()).message) from None
    except (LookupError, ValueError) as error:
        raise Invalid.field(variable, str(error)) from None
    if len({(name, provider.channel) for name, _, provider, _ in found}) < len(found):
        raise Invalid.field("NTF_PROVIDERS", "give each account of a channel a name of its own")
    return [
        Account(name, key, p.channel, p, shared=True, pace=pace) for name, key, p, pace in found
    ]
