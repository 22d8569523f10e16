"""Webhooks a second to a local receiver: NTF beside a bare httpx loop.

NTF's time runs from the first submitted event. The loop signs nothing and stores nothing, and
runs at whichever concurrency suits it best.

python -m benchmarks.webhooks [WEBHOOKS]
"""

import asyncio
import sys
from functools import partial
from typing import Any
from uuid import uuid4

import httpx
import uvloop

from benchmarks import sinks
from benchmarks.installation import Installation, installed
from ntf.access.permissions import Caller
from ntf.webhooks.endpoints import create_endpoint
from ntf.webhooks.models import NewEndpoint


def event(n: int) -> dict[str, Any]:
    data = {"person": f"p{n}", "days": 3, "starts_on": "2026-06-02", "reason": "A family wedding"}
    return {"id": str(uuid4()), "type": "leave.approved", "data": data}


async def with_ntf(ntf: Installation, count: int) -> None:
    await ntf.submit("acme", "event", map(event, range(count)))


async def with_httpx(url: str, at_once: int, count: int) -> None:
    async def one_at_a_time() -> None:
        for each in events:
            (await client.post(url, json=each)).raise_for_status()

    events = map(event, range(count))
    async with httpx.AsyncClient(trust_env=False) as client:
        await asyncio.gather(*(one_at_a_time() for _ in range(at_once)))


async def measure(sink: sinks.Sink, count: int) -> None:
    url = f"http://127.0.0.1:{sink.port}/hook"
    async with installed(allowed_networks="127.0.0.1/32") as ntf:
        await ntf.add_tenant("acme")
        async with ntf.runtime.db.tenant("acme") as tx:
            new = NewEndpoint(url=url, event_types=["leave.*"])
            await create_endpoint(ntf.runtime, tx, Caller.operator("acme"), new)
        with ntf.process("worker"):
            await sink.rate(partial(with_ntf, ntf), 200)  # Warms up.
            ours = await sink.rate(partial(with_ntf, ntf), count)
    bare, at_once = max(
        [(await sink.rate(partial(with_httpx, url, n), count // 3), n) for n in (1, 4, 16)]
    )
    print(f"NTF: {ours:,.0f} a second")
    print(f"httpx, {at_once} at once: {bare:,.0f} a second. NTF is {ours / bare:.2f} times that")


def main(count: int = 10_000) -> None:
    with sinks.running(sinks.http) as sink:
        uvloop.run(measure(sink, count))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
