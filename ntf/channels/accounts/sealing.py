"""Checks the accounts that an admin has typed, and encrypts them for storing."""

import json
from contextlib import suppress
from typing import Any

from cryptography.fernet import InvalidToken
from pydantic import SecretStr, ValidationError

from ntf.channels import registry
from ntf.channels.models import AccountInput
from ntf.channels.provider import Channel, ProviderSettings
from ntf.errors import Invalid
from ntf.net.addresses import AddressError, AddressGuard
from ntf.phrases import Phrase
from ntf.runtime import Runtime


async def seal_accounts(
    runtime: Runtime, channel: Channel, given: list[AccountInput], before: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    guard = AddressGuard.of(runtime.config)
    earlier = {(old["name"], old["provider"]): old["sealed"] for old in before}
    paces = {(old["name"], old["provider"]): old.get("pace", {}) for old in before}
    versions = {(old["name"], old["provider"]): secrets_version(old) for old in before}
    stored: list[dict[str, Any]] = []
    for index, account in enumerate(given):
        field, name = f"providers.{index}", account.name or account.provider
        if any(other["name"] == name for other in stored):
            raise Invalid.field(
                f"{field}.name", Phrase("%(name)r is taken; name each account", name=name)
            )
        _check_provider(f"{field}.provider", account.provider, channel)
        old = None
        with suppress(KeyError, InvalidToken, ValidationError):
            values = json.loads(runtime.secrets.decrypt(earlier[name, account.provider]))
            old = registry.tenant_settings(account.provider, values, guard)
        values = await _checked(f"{field}.settings", account, old, guard)
        sealed = runtime.secrets.encrypt(json.dumps(values))
        pace = paces.get((name, account.provider), {})
        if "pace" in account.model_fields_set:
            pace = account.pace.model_dump(exclude_none=True) if account.pace else {}
        new = registry.tenant_settings(account.provider, values, guard)
        changed = old is None or secrets_of(new) != secrets_of(old)
        version = versions.get((name, account.provider), 0) + changed
        stored.append(
            {"name": name, "provider": account.provider, "sealed": sealed, "pace": pace}
            | {"secrets_version": version}
        )
    return stored


def secrets_version(stored: dict[str, Any]) -> int:
    return int(stored.get("secrets_version", 1))


def secrets_of(settings: ProviderSettings | None) -> dict[str, str]:
    fields = settings or ()
    return {name: v.get_secret_value() for name, v in fields if isinstance(v, SecretStr)}


def _check_provider(field: str, key: str, channel: Channel) -> None:
    try:
        sends = registry.provider_class(key).channel
    except LookupError as error:
        raise Invalid.field(field, str(error)) from None
    if sends != channel:
        raise Invalid.field(
            field,
            Phrase("it sends %(own_channel)s, not %(channel)s", own_channel=sends, channel=channel),
        )


async def _checked(
    field: str, account: AccountInput, old: ProviderSettings | None, guard: AddressGuard
) -> dict[str, Any]:
    """The settings as typed, with the secrets that were left out."""
    kept = {k: secret for k, secret in secrets_of(old).items() if k not in account.settings}
    values = account.settings | kept
    try:
        settings = registry.tenant_settings(account.provider, values, guard)
    except ValidationError as error:
        found = [problem | {"loc": (field, *problem["loc"])} for problem in error.errors()]
        raise Invalid.from_pydantic(found) from None
    # Or an admin who cannot read a password could have it sent to a server of their own.
    if old and kept and settings.hosts() != old.hosts():
        raise Invalid.field(f"{field}.{next(iter(kept))}", "enter it again: the host has changed")
    try:
        for host in settings.hosts():
            await guard.resolve(host)
    except AddressError as error:
        raise Invalid.field(field, str(error), code=error.reason) from None
    return values
