"""Outgoing HTTP: a transport bound to checked addresses, and the wait that an answer asks for."""

from collections.abc import Mapping
from contextlib import aclosing
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

import httpx

from ntf.net.addresses import AddressGuard

_LONGEST_WAIT = timedelta(days=1)
_LONGEST_ANSWER = 1024 * 1024


class CheckedTransport(httpx.AsyncHTTPTransport):
    """Connects to the address that the guard passed, and reads no more than an API would send."""

    def __init__(self, guard: AddressGuard) -> None:
        super().__init__()
        self._guard = guard

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        host = request.url.raw_host.decode()
        request.url = request.url.copy_with(host=await self._guard.resolve(host))
        request.extensions["sni_hostname"] = host
        request.headers["Accept-Encoding"] = "identity"
        content = bytearray()
        async with aclosing(await super().handle_async_request(request)) as response:
            async for chunk in response.aiter_raw():
                content += chunk
                if len(content) > _LONGEST_ANSWER:
                    raise httpx.ReadError("The answer is too long")
        response.headers.pop("Content-Encoding", None)
        return httpx.Response(
            response.status_code, headers=response.headers, content=bytes(content)
        )


def retry_after(headers: Mapping[str, str]) -> timedelta | None:
    """The wait that a `Retry-After` asks for, in seconds or as a date, up to a day."""
    value = headers.get("retry-after", "").strip()
    try:
        if value.isdecimal():
            return timedelta(seconds=min(int(value), _LONGEST_WAIT.total_seconds()))
        wait = parsedate_to_datetime(value) - datetime.now(UTC)
    except (ValueError, TypeError, OverflowError):
        return None
    return min(max(wait, timedelta()), _LONGEST_WAIT)
