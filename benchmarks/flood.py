"""How long approving over HTTP takes while another tenant drains a flood of e-mail, beside idle.

One worker process does both.

python -m benchmarks.flood [EMAILS]
"""

import asyncio
import statistics
import sys
import time
from uuid import uuid4

import httpx
import uvloop

from benchmarks import emails, sinks
from benchmarks.installation import installed, until_ready
from ntf.access import tokens

IDLE_CLICKS = 60
IDLE_PAUSE_SECONDS = 0.5  # Lets a click's own e-mails go, so that idle is idle.
BUSY_PAUSE_SECONDS = 0.15  # Fits enough clicks into the flood for a p95.


class Approver:
    def __init__(self, api: httpx.AsyncClient, module: str, manager: str) -> None:
        self._api = api
        self._module = {"Authorization": f"Bearer {module}"}
        self._manager = {"Authorization": f"Bearer {manager}"}

    async def click(self, pause: float) -> float:
        """Files a request, and returns how long its approval takes."""
        body = {
            "request_type": "overtime",
            "subject": str(uuid4()),
            "requester": "p1",
            "context": {},
        }
        filed = await self._api.post("/v1/ntf/instances", json=body, headers=self._module)
        task = filed.raise_for_status().json()["tasks"][0]["id"]
        await asyncio.sleep(pause)
        began = time.perf_counter()
        path = f"/v1/ntf/tasks/{task}/approve"
        (await self._api.post(path, json={}, headers=self._manager)).raise_for_status()
        took = time.perf_counter() - began
        await asyncio.sleep(pause)
        return took


def report(label: str, seconds: list[float]) -> float:
    p50, p95 = (statistics.quantiles(seconds, n=20, method="inclusive")[i] for i in (9, 18))
    print(f"{label}: p50 {p50 * 1000:.0f} ms, p95 {p95 * 1000:.0f} ms, {len(seconds)} clicks")
    return p95


async def measure(sink: sinks.Sink, count: int) -> None:
    async with installed(smtp_url=f"smtp://127.0.0.1:{sink.port}") as ntf:
        await emails.set_up(ntf, "acme")
        await ntf.add_tenant("quiet")
        async with ntf.runtime.db.tenant("quiet") as tx:
            module = await tokens.mint(tx, service="hr", roles=["module"])
            manager = await tokens.mint(tx, person="p0")
        port = ntf.stack.ports.reserve(None)
        with ntf.process("worker"), ntf.process("api", "--port", str(port)):
            await sink.rate(lambda n: emails.with_ntf(ntf, 1, n), 200)  # Warms up.
            api = httpx.AsyncClient(
                base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=30
            )
            async with api:
                await until_ready(api)
                approver = Approver(api, module, manager)
                for _ in range(5):  # Warms up.
                    await approver.click(IDLE_PAUSE_SECONDS)
                idle = [await approver.click(IDLE_PAUSE_SECONDS) for _ in range(IDLE_CLICKS)]
                flood = asyncio.create_task(
                    sink.rate(lambda n: emails.with_ntf(ntf, 200, n), count)
                )
                busy = []
                while not flood.done():
                    busy.append(await approver.click(BUSY_PAUSE_SECONDS))
    quiet = report("Idle", idle)
    flooded = report(f"During {count:,} e-mails, at {await flood:,.0f} a second", busy)
    print(f"The p95 is {flooded / quiet:.2f} times idle")


def main(count: int = 20_000) -> None:
    with sinks.running(sinks.smtp) as sink:
        uvloop.run(measure(sink, count))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
