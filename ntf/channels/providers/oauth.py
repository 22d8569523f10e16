"""Access tokens from an OAuth 2.0 token endpoint, each kept until shortly before it expires."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress

import httpx
from pydantic import BaseModel, Field, ValidationError

from ntf.channels.provider import Misconfigured, Retry
from ntf.channels.providers import http
from ntf.net.addresses import AddressError, AddressGuard
from ntf.net.http import CheckedTransport

_RENEW_EARLY_SECONDS = 300


class NoToken(Exception):
    def __init__(self, answer: Retry | Misconfigured) -> None:
        self.answer = answer


class _Granted(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$", max_length=16_000)
    expires_in: int = Field(600, ge=0, le=10**9)


class _Refused(BaseModel):
    error: str = Field(pattern=r"^[a-z_]{1,40}$")  # Its description may quote the mailbox.


class Tokens:
    """For one caller at a time. `grant` gives the form to post."""

    def __init__(
        self, url: str, grant: Callable[[], Mapping[str, str]], guard: AddressGuard
    ) -> None:
        self._url = url
        self._grant = grant
        self._guard = guard
        self._token = ""
        self._renew_at = 0.0

    @property
    def cached(self) -> bool:
        return time.monotonic() < self._renew_at

    def forget(self) -> None:
        self._renew_at = 0.0

    async def get(self) -> str:
        if not self.cached:
            asked_at = time.monotonic()
            granted = await self._ask()
            early = min(_RENEW_EARLY_SECONDS, granted.expires_in / 2)
            self._token = granted.access_token
            self._renew_at = asked_at + granted.expires_in - early
        return self._token

    async def _ask(self) -> _Granted:
        transport = CheckedTransport(self._guard)
        try:
            async with httpx.AsyncClient(transport=transport, timeout=http.TIMEOUT_SECONDS) as web:
                response = await web.post(self._url, data=self._grant())
        except (httpx.HTTPError, AddressError) as error:
            raise NoToken(http.unreachable("oauth", error)) from None
        if response.is_success:
            with suppress(ValidationError):
                return _Granted.model_validate_json(response.content)
        raise NoToken(_refusal(response))


def _refusal(response: httpx.Response) -> Retry | Misconfigured:
    """Never `Permanent`: the endpoint has not seen the message."""
    if response.is_success:
        return Misconfigured("oauth_no_token")
    answer = http.by_status("oauth", response.status_code, response.headers)
    if isinstance(answer, Retry):
        return answer
    with suppress(ValidationError):
        return Misconfigured(f"oauth_{_Refused.model_validate_json(response.content).error}")
    return Misconfigured(answer.reason)
