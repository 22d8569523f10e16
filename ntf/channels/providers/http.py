"""What providers that are reached over HTTP share: settings, a client and classes of failure."""

import re
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated

import httpx
from pydantic import AfterValidator, Field, SecretStr, ValidationInfo, field_validator

from ntf.channels.provider import (
    Misconfigured,
    Permanent,
    ProviderSettings,
    Retry,
    tenant_guard,
)
from ntf.net.addresses import AddressError, AddressGuard, ForbiddenAddress
from ntf.net.http import CheckedTransport, retry_after

TIMEOUT_SECONDS = 15


def _check_url(text: str) -> str:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        raise ValueError("this is not a URL") from None
    if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 1) < 65536:
        raise ValueError("write a URL such as https://example.com")
    if url.userinfo or url.query or url.fragment:
        raise ValueError("leave out the login, query and fragment")
    return str(url).rstrip("/")


def _check_token(token: SecretStr) -> SecretStr:
    text = token.get_secret_value().strip()
    if not re.fullmatch(r"[!-~]{1,4000}", text):
        raise ValueError("a token has only ASCII letters, digits and punctuation")
    return SecretStr(text)


Url = Annotated[str, Field(max_length=500), AfterValidator(_check_url)]
Token = Annotated[SecretStr, AfterValidator(_check_token)]


class HttpSettings(ProviderSettings):
    endpoint_url: Url | None = Field(
        None, title="Endpoint URL", description="Leave empty to use the provider's own"
    )

    def hosts(self) -> list[str]:
        return [httpx.URL(self.endpoint_url).host] if self.endpoint_url else []


class SdkSettings(HttpSettings):
    """For a library that looks names up itself and reads whatever it is sent."""

    @field_validator("endpoint_url")
    @classmethod
    def _is_the_operators_choice(cls, url: str | None, info: ValidationInfo) -> str | None:
        guard = tenant_guard(info)
        if url is None or guard is None:
            return url
        with suppress(ValueError):
            address = ip_address(httpx.URL(url).host)
            if any(address in network for network in guard.allowed):
                return url
        raise ValueError("leave it empty, or give an IP address in a network the operator allows")


def client(
    settings: HttpSettings, default_url: str, guard: AddressGuard, token: SecretStr | None = None
) -> httpx.AsyncClient:
    return httpx.AsyncClient(
        base_url=settings.endpoint_url or default_url,
        transport=CheckedTransport(guard) if settings.endpoint_url else None,
        timeout=TIMEOUT_SECONDS,
        headers={"Authorization": f"Bearer {token.get_secret_value()}"} if token else None,
    )


def by_status(
    provider: str, status: int, headers: Mapping[str, str]
) -> Retry | Permanent | Misconfigured:
    """The class of a failure that carries no code that the adapter knows."""
    reason = f"{provider}_http_{status}"
    if status in (401, 403, 404) or 300 <= status < 400:
        return Misconfigured(reason)
    if 400 <= status < 500 and status not in (408, 429):
        return Permanent(reason)
    return Retry(reason, retry_after(headers), throttled=status == 429)


def unreachable(
    provider: str, error: Exception, unconnected: tuple[type[Exception], ...] = ()
) -> Retry | Misconfigured:
    """`unconnected` are the errors by which an SDK says that it sent nothing."""
    if isinstance(error, ForbiddenAddress):
        return Misconfigured(error.reason)
    if isinstance(error, AddressError):
        return Retry(error.reason, unreached=True)
    unreached = isinstance(error, (httpx.ConnectError, httpx.ConnectTimeout, *unconnected))
    return Retry(f"{provider}_unreachable", unreached=unreached)
