"""What a quiet tenant feels while two others flood one worker, beside idle.

Both flooding tenants send a notice to thousands, and events to webhook endpoints that never
answer. One's mail goes through the operator's SMTP account, which the quiet tenant shares. The
other's SMTP server never answers.

python -m benchmarks.flood [EMAILS]
"""

import asyncio
import socket
import statistics
import sys
import time
from uuid import uuid4

import httpx
import sqlalchemy as sa
import uvloop

from benchmarks import emails, sinks, webhooks
from benchmarks.installation import Installation, installed, until_ready
from ntf.access import tokens
from ntf.access.permissions import Caller
from ntf.channels.accounts.setup import put_channel
from ntf.channels.models import ChannelInput
from ntf.channels.provider import Channel
from ntf.webhooks.endpoints import create_endpoint
from ntf.webhooks.models import NewEndpoint

QUIET, BULK, STALLED = "quiet", "bulk", "stalled"
HUNG_ENDPOINTS = 5
EVENTS = 500
IDLE_CLICKS = 60
IDLE_PAUSE_SECONDS = 0.5  # Lets a click's own e-mails go, so that idle is idle.
BUSY_PAUSE_SECONDS = 0.15  # Fits enough clicks into the flood for a p95.
CLICKS_PER_TASK_MAIL = 4

# From the commit of a request to the record that its approver's e-mail was accepted.
_TASK_MAIL = sa.text("""
    SELECT CASE d.status WHEN 'SENT' THEN extract(epoch FROM d.finished_at - r.created_at) END
    FROM ntf.notices n
    JOIN ntf.notice_requests r ON r.id = n.request_id
    JOIN ntf.deliveries d ON d.notice_id = n.id AND d.channel = 'EMAIL'
    WHERE n.task_id = ANY(CAST(:tasks AS uuid[]))
""")


class Staff:
    """One tenant's module and manager."""

    def __init__(self, ntf: Installation, api: httpx.AsyncClient, tenant: str) -> None:
        self._ntf = ntf
        self._api = api
        self._tenant = tenant
        self._left_open: list[str] = []

    async def sign_in(self) -> None:
        async with self._ntf.runtime.db.tenant(self._tenant) as tx:
            module = await tokens.mint(tx, service="hr", roles=["module"])
            manager = await tokens.mint(tx, person="p0")
        self._module = {"Authorization": f"Bearer {module}"}
        self._manager = {"Authorization": f"Bearer {manager}"}

    async def click(self, pause: float) -> float:
        """Files a request, and returns how long its approval takes."""
        path = f"/v1/ntf/tasks/{await self._file()}/approve"
        await asyncio.sleep(pause)
        began = time.perf_counter()
        (await self._api.post(path, json={}, headers=self._manager)).raise_for_status()
        took = time.perf_counter() - began
        await asyncio.sleep(pause)
        return took

    async def leave_a_task_open(self) -> None:
        """Approving it would withdraw an e-mail that is late."""
        self._left_open.append(await self._file())

    async def task_mail_seconds(self) -> list[float]:
        async with asyncio.timeout(120):
            while True:
                async with self._ntf.runtime.db.tenant(self._tenant) as tx:
                    took = await tx.scalars(_TASK_MAIL, {"tasks": self._left_open})
                if len(took) == len(self._left_open) and None not in took:
                    return [float(seconds) for seconds in took]
                await asyncio.sleep(0.2)

    async def _file(self) -> str:
        body = {"request_type": "overtime", "subject": str(uuid4()), "requester": "p1"}
        filed = await self._api.post(
            "/v1/ntf/instances", json=body | {"context": {}}, headers=self._module
        )
        return str(filed.raise_for_status().json()["tasks"][0]["id"])


async def set_up(ntf: Installation, silent_port: int) -> None:
    await emails.set_up(ntf, BULK)
    await ntf.add_tenant(STALLED)
    await ntf.add_tenant(QUIET)
    for tenant in (BULK, STALLED):
        async with ntf.runtime.db.tenant(tenant) as tx:
            for n in range(HUNG_ENDPOINTS):
                url = f"http://127.0.0.1:{silent_port}/{n}"
                new = NewEndpoint(url=url, event_types=["leave.*"])
                await create_endpoint(ntf.runtime, tx, Caller.operator(tenant), new)
    server = {"host": "127.0.0.1", "port": silent_port, "security": "none", "sender": emails.SENDER}
    own = ChannelInput.parse({"providers": [{"provider": "smtp", "settings": server}]})
    async with ntf.runtime.db.tenant(STALLED) as tx:
        await put_channel(ntf.runtime, tx, Caller.operator(STALLED), Channel.EMAIL, own)


async def flood(ntf: Installation, count: int) -> None:
    for tenant in (STALLED, BULK):
        await ntf.submit(tenant, "event", map(webhooks.event, range(EVENTS)))
        await ntf.submit(tenant, "notification", emails.requests(count, 200))


def report(label: str, seconds: list[float]) -> float:
    p50, p95 = (statistics.quantiles(seconds, n=20, method="inclusive")[i] for i in (9, 18))
    figures = (
        f"p50 {p50 * 1000:,.0f} ms, p95 {p95 * 1000:,.0f} ms, most {max(seconds) * 1000:,.0f} ms"
    )
    print(f"{label}: {figures}, of {len(seconds)}")
    return p95


async def compare(ntf: Installation, api: httpx.AsyncClient, sink: sinks.Sink, count: int) -> None:
    quiet, bulk = Staff(ntf, api, QUIET), Staff(ntf, api, BULK)
    await quiet.sign_in()
    await bulk.sign_in()
    await sink.rate(lambda n: ntf.submit(BULK, "notification", emails.requests(n, 1)), 200)
    for _ in range(5):  # Warms up, as the line above does.
        await quiet.click(IDLE_PAUSE_SECONDS)
    idle = [await quiet.click(IDLE_PAUSE_SECONDS) for _ in range(IDLE_CLICKS)]

    draining = asyncio.create_task(sink.rate(lambda n: flood(ntf, n), count))
    busy: list[float] = []
    while not draining.done():
        if len(busy) % CLICKS_PER_TASK_MAIL == 0:
            await quiet.leave_a_task_open()
            await bulk.leave_a_task_open()
        busy.append(await quiet.click(BUSY_PAUSE_SECONDS))

    print(f"{count:,} e-mails of one flooding tenant left at {await draining:,.0f} a second")
    before, during = report("Approving, idle", idle), report("Approving, in the flood", busy)
    print(f"The p95 is {during / before:.2f} times idle")
    report("The quiet tenant's task e-mail", await quiet.task_mail_seconds())
    report("A flooding tenant's own task e-mail", await bulk.task_mail_seconds())


async def measure(sink: sinks.Sink, silent_port: int, count: int) -> None:
    smtp_url = f"smtp://127.0.0.1:{sink.port}"
    async with installed(smtp_url=smtp_url, allowed_networks="127.0.0.1/32") as ntf:
        await set_up(ntf, silent_port)
        port = ntf.stack.ports.reserve(None)
        api = httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=30)
        with ntf.process("worker"), ntf.process("api", "--port", str(port)):
            async with api:
                await until_ready(api)
                await compare(ntf, api, sink, count)


def main(count: int = 20_000) -> None:
    # The kernel completes connections to a listener that accepts none, and they hear nothing.
    silent = socket.create_server(("127.0.0.1", 0), backlog=4096)
    with silent, sinks.running(sinks.smtp) as sink:
        uvloop.run(measure(sink, silent.getsockname()[1], count))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
