"""Large tenants and many tenants: a delegate's inbox, a leaver's tasks, a deep line, metrics.

Autovacuum is off, so PostgreSQL's statistics know nothing of the rows that are read.

python -m benchmarks.large_tenants [TASKS]
"""

import asyncio
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from typing import Any

import httpx
import sqlalchemy as sa
import uvloop

from benchmarks import sinks
from benchmarks.flood import BUSY_PAUSE_SECONDS, Staff, report
from benchmarks.installation import STAFF, Installation, installed, until_ready
from ntf.access import tokens
from ntf.approvals.commands import Start
from ntf.approvals.writing.engine import Engine
from ntf.db import migrate
from ntf.directory.tables import people
from ntf.observability.backlog import measure_backlog
from ntf.outbox.tables import outbox
from ntf.tenants import NewTenant, create_tenant
from worker import prepare_namespace

TENANTS = 210
PEOPLE = 20_000
DEPTH = 500

# d1 heads a line down to d:depth. The others report to p0.
_PEOPLE = sa.text("""
    INSERT INTO ntf.people (id, name, manager_id)
    SELECT 'd' || n, 'Person', CASE WHEN n BETWEEN 2 AND :depth THEN 'd' || n - 1 ELSE 'p0' END
    FROM generate_series(1, :count) n
""")
_STILL_HELD = "SELECT EXISTS (SELECT FROM ntf.tasks WHERE assignee = 'p0' AND closed_at IS NULL)"
_UNRELAYED = """
    SELECT EXISTS (
        SELECT FROM ntf.outbox
        WHERE status = 'PENDING' AND kind <> 'signal' AND available_at <= now())
"""
_EMAILS = sa.text("""
    SELECT type FROM ntf.deliveries
    WHERE channel = 'EMAIL' AND person_id = :person
""")


class LargeTenant:
    key = "large"

    def __init__(self, ntf: Installation, api: httpx.AsyncClient) -> None:
        self._ntf, self._api = ntf, api
        self._tokens: dict[str, str] = {}

    async def set_up(self) -> None:
        await self._ntf.add_tenant(self.key)
        async with self._ntf.runtime.db.tenant(self.key) as tx:
            await tx.execute(_PEOPLE, {"count": PEOPLE - STAFF, "depth": DEPTH})
            await tx.execute(people.insert().values(id="head", name="Head", email="h@example.com"))
            await tx.execute(people.update().filter_by(id="p0").values(manager_id="head"))
            self._tokens = {who: await tokens.mint(tx, person=who) for who in ("p0", "p1", "d1")}
            self._tokens["hr"] = await tokens.mint(tx, service="hr", roles=["directory"])

    async def file(self, requesters: list[str]) -> None:
        """Through the engine alone, with no workflow and no notices, which take far longer."""
        for first in range(0, len(requesters), 100):
            async with self._ntf.runtime.db.tenant(self.key) as tx:
                for n, requester in enumerate(requesters[first : first + 100], first):
                    start = Start(request_type="overtime", subject=str(n), requester=requester)
                    assert (await Engine(tx, "overtime", str(n)).start(start)).created
                await tx.execute(outbox.delete())

    async def call(self, who: str, method: str, path: str, body: Any = None) -> Any:
        headers = {"Authorization": f"Bearer {self._tokens[who]}"}
        answer = await self._api.request(method, f"/v1/ntf{path}", json=body, headers=headers)
        return answer.raise_for_status().json()

    async def time_list(self, label: str, who: str, path: str) -> None:
        assert (await self.call(who, "GET", path))["items"]
        await timed(label, lambda: self.call(who, "GET", path))

    async def seconds_while(self, condition: str) -> float:
        began = time.perf_counter()
        while True:
            async with self._ntf.runtime.db.tenant(self.key) as tx:
                if not await tx.scalar(sa.text(condition)):
                    return time.perf_counter() - began
            await asyncio.sleep(0.2)

    async def report_emails(self, person: str) -> None:
        await self.seconds_while(_UNRELAYED)
        async with self._ntf.runtime.db.tenant(self.key) as tx:
            types = await tx.scalars(_EMAILS, {"person": person})
        print(f"E-mails to {person}: {len(types)}, of the types {sorted(set(types))}")


async def timed(label: str, work: Callable[[], Awaitable[object]]) -> None:
    seconds = []
    for _ in range(9):
        began = time.perf_counter()
        await work()
        seconds.append(time.perf_counter() - began)
    print(f"{label}: {statistics.median(seconds) * 1000:.0f} ms")


async def many_tenants(ntf: Installation) -> None:
    db = ntf.runtime.db
    await timed("The metrics' backlog, before", lambda: measure_backlog(db))
    for n in range(TENANTS - len(await db.tenant_keys())):
        await create_tenant(db, NewTenant(key=f"t{n}"))
    await timed(f"The same with {TENANTS} tenants", lambda: measure_backlog(db))


async def delegation(large: LargeTenant) -> None:
    today = time.strftime("%Y-%m-%d", time.gmtime())
    await large.call(
        "p0", "POST", "/delegations", {"delegate": "p1", "starts_on": today, "ends_on": today}
    )
    await large.time_list("The delegate's inbox", "p1", "/tasks")
    await large.report_emails("p1")


async def handover(large: LargeTenant, neighbour: Staff) -> None:
    idle = [await neighbour.click(BUSY_PAUSE_SECONDS) for _ in range(30)]
    await large.call("hr", "PUT", "/people/p0", {"status": "INACTIVE"})
    moving = asyncio.create_task(large.seconds_while(_STILL_HELD))
    busy: list[float] = []
    while not moving.done() or len(busy) < 2:
        busy.append(await neighbour.click(BUSY_PAUSE_SECONDS))
    print(f"The leaver's tasks moved in {await moving:.1f} s")
    ratio = report("Another tenant's approvals meanwhile", busy) / report("Idle", idle)
    print(f"The p95 is {ratio:.2f} times idle")
    await large.report_emails("head")


async def measure(sink: sinks.Sink, tasks: int) -> None:
    async with installed(smtp_url=f"smtp://127.0.0.1:{sink.port}") as ntf:
        with migrate.as_owner(ntf.stack.owner_url) as owner:
            for table in ("people", "instances", "tasks"):
                owner.exec_driver_sql(f"ALTER TABLE ntf.{table} SET (autovacuum_enabled = off)")
        # Repair would start a workflow for every request filed here, in the middle of a measure.
        await prepare_namespace(ntf.runtime.temporal)
        await ntf.runtime.temporal.get_schedule_handle("ntf-repair").pause()
        await ntf.add_tenant("quiet")
        port = ntf.stack.ports.reserve(None)
        api = httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)
        large = LargeTenant(ntf, api)
        await large.set_up()
        with ntf.process("worker"), ntf.process("api", "--port", str(port)):
            async with api:
                await until_ready(api)
                neighbour = Staff(ntf, api, "quiet")
                await neighbour.sign_in()
                await neighbour.click(BUSY_PAUSE_SECONDS)  # Warms up.
                await large.file([f"p{2 + n % (STAFF - 2)}" for n in range(tasks)] + [f"d{DEPTH}"])
                await large.time_list(f"Requests, from atop {DEPTH} levels", "d1", "/instances")
                await large.time_list(f"An inbox of {tasks:,}", "p0", "/tasks")
                await delegation(large)
                await handover(large, neighbour)
                await many_tenants(ntf)


def main(tasks: int = 4200) -> None:
    with sinks.running(sinks.smtp) as sink:
        uvloop.run(measure(sink, tasks))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
