"""From a producer's commit to the notice arriving on its reader's live stream, when idle.

The worker and the API are processes of their own. The target is 250 ms at p95.

python -m benchmarks.notice_latency [NOTICES]
"""

import asyncio
import random
import statistics
import sys
import time
from collections.abc import AsyncIterator
from contextlib import suppress

import httpx
import psycopg
from psycopg.types.json import Jsonb

from benchmarks.installation import Installation, installed
from ntf.access import tokens
from ntf.access.permissions import Caller
from ntf.notices.types import catalog
from ntf.notices.types.definitions import NoticeType

WARM_UP = 3
MENTION = NoticeType.parse(
    {
        "key": "chat.mentioned",
        "application": "chat",
        "category": "MENTION",
        "data_schema": {"type": "object", "properties": {"n": {}}, "additionalProperties": False},
        "examples": [{"n": 1}],
        "templates": {"en": {"title": "Mention {{ data.n }}", "body": "For {{ recipient }}."}},
    }
)


async def delays(ntf: Installation, lines: AsyncIterator[str], count: int) -> list[float]:
    found = []
    connecting = psycopg.AsyncConnection.connect(ntf.stack.owner_url, options="-c role=module")
    async with await connecting as producer:
        for n in range(WARM_UP + count):
            # Uneven pauses, so that commits fall at every phase of the relay's polling.
            await asyncio.sleep(random.uniform(0.15, 0.4))
            request = {"type": MENTION.key, "repeat_key": str(n), "data": {"n": n}}
            body = Jsonb(request | {"audience": {"people": ["p1"]}})
            await producer.execute("SELECT ntf.submit('acme', 'notification', %s)", [body])
            began = time.perf_counter()
            await producer.commit()
            async with asyncio.timeout(120):
                while f'"Mention {n}"' not in await anext(lines):
                    pass
            found.append((time.perf_counter() - began) * 1000)
    return found[WARM_UP:]


async def until_healthy(api: httpx.AsyncClient) -> None:
    async with asyncio.timeout(120):
        while True:
            with suppress(httpx.ConnectError):
                await api.get("/healthz")
                return
            await asyncio.sleep(0.2)


async def main(count: int = 100) -> None:
    async with installed() as ntf:
        port = ntf.stack.ports.reserve(None)
        await ntf.add_tenant("acme")
        async with ntf.runtime.db.tenant("system") as tx:
            await catalog.register(tx, Caller.operator("system"), MENTION)
        async with ntf.runtime.db.tenant("acme") as tx:
            headers = {"Authorization": f"Bearer {await tokens.mint(tx, person='p1')}"}
        client = httpx.AsyncClient(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120, trust_env=False
        )
        with ntf.process("worker"), ntf.process("api", "--port", str(port)):
            async with client as api:
                await until_healthy(api)
                async with api.stream("GET", "/v1/ntf/notifications/stream") as stream:
                    found = await delays(ntf, stream.aiter_lines(), count)
    p95 = statistics.quantiles(found, n=20, method="inclusive")[-1]
    print(
        f"Commit to visible in-app, {count} notices: p50 {statistics.median(found):.0f} ms, "
        f"p95 {p95:.0f} ms, slowest {max(found):.0f} ms ({p95 / 250:.2f} of the 250 ms target)"
    )


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
