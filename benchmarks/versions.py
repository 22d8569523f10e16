"""Replaying past requests and moving a tenth of them, over HTTP, while another tenant approves.

python -m benchmarks.versions [REQUESTS]
"""

import asyncio
import sys
import time
from collections import Counter
from collections.abc import Awaitable
from typing import Any

import httpx
import uvloop

from benchmarks import sinks
from benchmarks.flood import BUSY_PAUSE_SECONDS, Staff, report
from benchmarks.installation import STAFF, Installation, installed, until_ready
from ntf.access import tokens
from ntf.approvals.commands import Start
from ntf.approvals.writing.engine import Engine
from ntf.directory.tables import grants
from ntf.outbox.tables import outbox
from worker import prepare_namespace

TENANT = "changing"
CLICKS = 30
ROLES = {"p1": "hr_manager", "p2": "finance_admin"}


def holders_of(role: str, **options: Any) -> dict[str, Any]:
    return {"id": role, "resolver": "ROLE_IN_SCOPE", "resolver_args": {"role": role}, **options}


# Its first steps are new, so every move closes a task and opens others.
BRANCHES = [holders_of("hr_manager", condition="days > 3"), holders_of("finance_admin")]
DRAFT = {
    "steps": [
        {"parallel": [{"steps": [step]} for step in BRANCHES]},
        {"name": "Manager", "resolver": "REPORTING_MANAGER"},
    ]
}


async def file(ntf: Installation, count: int) -> list[str]:
    """Through the engine alone, with no workflow and no notices, which take far longer."""
    ids = []
    for first in range(0, count, 100):
        async with ntf.runtime.db.tenant(TENANT) as tx:
            for n in range(first, min(first + 100, count)):
                about = {"subject": str(n), "requester": f"p{3 + n % (STAFF - 3)}"}
                start = Start(request_type="leave", context={"days": 1 + n % 9}, **about)
                started = await Engine(tx, "leave", start.subject).start(start)
                ids.append(str(started.change.instance.id))
            await tx.execute(outbox.delete())
    return ids


async def beside(neighbour: Staff, idle: float, label: str, work: Awaitable[Any]) -> Any:
    """The clicks go on after a short call, since its notices and signals follow it."""

    async def timed() -> Any:
        began = time.perf_counter()
        answer = await work
        print(f"{label}: {time.perf_counter() - began:.1f} s")
        return answer

    working, busy = asyncio.create_task(timed()), []
    while not working.done() or len(busy) < CLICKS // 2:
        busy.append(await neighbour.click(BUSY_PAUSE_SECONDS))
    ratio = report("  Another tenant's approvals", busy) / idle
    print(f"  The p95 is {ratio:.2f} times idle")
    return await working


async def compare(ntf: Installation, api: httpx.AsyncClient, ids: list[str]) -> None:
    async with ntf.runtime.db.tenant(TENANT) as tx:
        admin = await tokens.mint(tx, service="hr", roles=["hr_admin"])
        manager = await tokens.mint(tx, person="p0")

    async def call(path: str, body: Any = None, token: str = admin, method: str = "POST") -> Any:
        headers = {"Authorization": f"Bearer {token}"}
        answer = await api.request(method, f"/v1/ntf{path}", json=body, headers=headers)
        return answer.raise_for_status().json()

    # One decision gives the manager a pace, so that the replay has a turnaround to work out.
    [task] = (await call("/tasks?limit=1", token=manager, method="GET"))["items"]
    await call(f"/tasks/{task['id']}/reject", {"comment": "No"}, manager)
    neighbour = Staff(ntf, api, "quiet")
    await neighbour.sign_in()
    await neighbour.click(BUSY_PAUSE_SECONDS)  # Warms up.
    idle = report("Idle", [await neighbour.click(BUSY_PAUSE_SECONDS) for _ in range(CLICKS)])

    replay = call("/workflows/leave/replay", {"chain": DRAFT})
    replayed = await beside(neighbour, idle, f"Replaying {len(ids):,}", replay)
    assert replayed["requests"] == replayed["changed"]["count"] == len(ids)

    version = (await call("/workflows/leave", DRAFT, method="PUT"))["version"]
    some = [id for id in ids if id != task["instance_id"]][: len(ids) // 10]
    asked = {"comment": "New policy", "instance_ids": some}
    move = call(f"/workflows/leave/versions/{version}/move", asked)
    moved = await beside(neighbour, idle, f"Moving {len(some):,}", move)
    assert Counter(result["outcome"] for result in moved["results"]) == {"MOVED": len(some)}


async def measure(sink: sinks.Sink, count: int) -> None:
    async with installed(smtp_url=f"smtp://127.0.0.1:{sink.port}") as ntf:
        # Repair would start a workflow for every request filed here, in the middle of a measure.
        await prepare_namespace(ntf.runtime.temporal)
        await ntf.runtime.temporal.get_schedule_handle("ntf-repair").pause()
        for tenant in ("quiet", TENANT):
            await ntf.add_tenant(tenant)
        async with ntf.runtime.db.tenant(TENANT) as tx:
            await tx.execute(grants.insert(), [{"person_id": p, "role": ROLES[p]} for p in ROLES])
        ids = await file(ntf, count)
        port = ntf.stack.ports.reserve(None)
        api = httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=300)
        with ntf.process("worker"), ntf.process("api", "--port", str(port)):
            async with api:
                await until_ready(api)
                await compare(ntf, api, ids)


def main(count: int = 10_000) -> None:
    with sinks.running(sinks.smtp) as sink:
        uvloop.run(measure(sink, count))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
