"""The HTTP request to an endpoint, made only to an address that has been checked."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from ssl import SSLError
from uuid import UUID

import httpx

from ntf.net.addresses import AddressGuard
from ntf.net.http import retry_after
from ntf.runtime import Runtime

TIMEOUT_SECONDS = 15  # For the whole exchange, so an answer that trickles in cannot stretch it.
_CONNECT_SECONDS = 5  # For each of the host's addresses.
_LONGEST_ANSWER = 64 * 1024
_UNUSED_SECONDS = 120
_HEADERS = {"content-type": "application/json", "user-agent": "NTF-Webhooks"}


@dataclass(frozen=True, slots=True)
class Answer:
    """`reason` is None for a success. What an endpoint writes in its body is never kept."""

    reason: str | None
    http_status: int | None = None
    retry_after: timedelta | None = None


class Poster:
    """Keeps each endpoint's connections alive. Get it with `runtime.resource(Poster)`.

    It uses httpx's transport without its client: no redirects, cookies, proxies or logged URLs.
    """

    def __init__(self, runtime: Runtime) -> None:
        self.guard = AddressGuard.of(runtime.config)
        self._tls = httpx.create_ssl_context()
        self._pools: dict[tuple[UUID, bytes], tuple[httpx.AsyncHTTPTransport, float]] = {}

    async def addresses(self, url: httpx.URL) -> list[httpx.URL]:
        """The URL once for each IP address of its host. Raises `AddressError`."""
        return [url.copy_with(host=ip) for ip in await self.guard.resolve_all(_host(url))]

    async def post(
        self,
        endpoint_id: UUID,
        url: httpx.URL,
        addresses: Sequence[httpx.URL],
        headers: Mapping[str, str],
        body: bytes,
    ) -> Answer:
        pool = await self._pool(endpoint_id, url)
        headers = {"host": url.netloc.decode(), **_HEADERS, **headers}
        options = {"sni_hostname": _host(url), "timeout": {"connect": _CONNECT_SECONDS}}
        answer = Answer("timeout")
        with suppress(TimeoutError):
            async with asyncio.timeout(TIMEOUT_SECONDS):
                for address in addresses:
                    request = httpx.Request(
                        "POST", address, headers=headers, content=body, extensions=options
                    )
                    try:
                        response = await pool.handle_async_request(request)
                    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                        answer = Answer("tls_failed" if _about_tls(error) else "unreachable")
                        continue
                    except (httpx.TransportError, SSLError):
                        return Answer("connection_lost")
                    answer = _answer(response)
                    await _discard_body(response)
                    break
        return answer

    async def aclose(self) -> None:
        for pool, _ in self._pools.values():
            await pool.aclose()

    async def _pool(self, endpoint_id: UUID, url: httpx.URL) -> httpx.AsyncHTTPTransport:
        # By host too: a connection's certificate was checked for the name that opened it.
        key, now = (endpoint_id, url.raw_host), time.monotonic()
        known = self._pools.pop(key, None)
        pool = known[0] if known else httpx.AsyncHTTPTransport(verify=self._tls)
        self._pools[key] = pool, now
        oldest = next(iter(self._pools))
        if now - self._pools[oldest][1] > _UNUSED_SECONDS:
            await self._pools.pop(oldest)[0].aclose()
        return pool


def _host(url: httpx.URL) -> str:
    return url.raw_host.decode()


def _answer(response: httpx.Response) -> Answer:
    status = response.status_code
    if response.is_success:
        return Answer(None, status)
    return Answer(f"http_{status}", status, retry_after(response.headers))


async def _discard_body(response: httpx.Response) -> None:
    """A connection is used again only if its answer was read to the end."""
    size = 0
    try:
        with suppress(httpx.TransportError, SSLError):
            async for chunk in response.aiter_raw():
                if (size := size + len(chunk)) > _LONGEST_ANSWER:
                    break
    finally:
        await response.aclose()


def _about_tls(error: BaseException | None) -> bool:
    while error and not isinstance(error, SSLError):
        error = error.__cause__ or error.__context__
    return error is not None
