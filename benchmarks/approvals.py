"""Two-step approvals a second, and the time one approval takes, beside a bare Temporal workflow.

NTF keeps its timeline and makes its in-app notices; a round ends when its outbox is empty.

python -m benchmarks.approvals [APPROVALS_PER_ROUND] [ROUNDS]
"""

import asyncio
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager
from typing import Any
from uuid import uuid4

import httpx
import psycopg
import sqlalchemy as sa
import uvloop
from temporalio.worker import Worker

from benchmarks import bare, cpu
from benchmarks.installation import Installation, installed, until_ready
from ntf.access import tokens
from ntf.access.permissions import Caller
from ntf.approvals.chains import Chain
from ntf.approvals.setup.request_types import RequestTypeInput, put_request_type
from ntf.approvals.setup.versions import apply_chain
from ntf.db.base import tenants
from ntf.outbox.tables import outbox
from ntf_client import handlers
from ntf_client.calls import Address

TENANT = "acme"
AT_ONCE = 16
APPROVERS = ("p0", "p1")
CHAIN = {
    "steps": [
        {"resolver": "REPORTING_MANAGER"},
        {"resolver": "SPECIFIC_USER", "resolver_args": {"people": ["p1"]}, "condition": "days > 5"},
    ]
}

# Takes one request to its end, pausing before each click, and says how long the first one took.
Journey = Callable[[float], Awaitable[float]]


def new_request() -> dict[str, Any]:
    subject = uuid4()
    return {
        "request_type": "leave",
        "subject": subject.hex,
        "requester": f"p{2 + subject.int % 998}",
        "context": {"days": 7},
    }


def ok(answer: httpx.Response) -> Any:
    assert answer.is_success, answer.text
    return answer.json()


class Journeys:
    def __init__(self, ntf: Installation, api: httpx.AsyncClient, keys: dict[str, str]) -> None:
        self._temporal = ntf.runtime.temporal
        self._api = api
        self._as = {who: {"Authorization": f"Bearer {key}"} for who, key in keys.items()}

    async def bare(self, pause: float) -> float:
        request = new_request()
        options = {"id": request["subject"], "task_queue": bare.QUEUE}
        return await self._by_update("Bare", request, options, pause)

    async def client(self, pause: float) -> float:
        request = new_request() | {"tenant": TENANT}
        options = Address(TENANT, "leave", request["subject"]).run_options()
        return await self._by_update("Approval", request, options, pause)

    async def _by_update(
        self, workflow: str, request: dict[str, Any], options: dict[str, Any], pause: float
    ) -> float:
        run, took = await self._temporal.start_workflow(workflow, request, **options), []
        for actor in APPROVERS:
            await asyncio.sleep(pause)
            began = time.perf_counter()
            await run.execute_update(
                "act", {"command": "approve", "actor": actor, "command_id": actor}
            )
            took.append(time.perf_counter() - began)
        assert (await run.result())["status"] == "APPROVED"
        return took[0]

    async def http(self, pause: float) -> float:
        request, took = new_request(), []
        answer = await self._api.post("/v1/ntf/instances", json=request, headers=self._as["module"])
        for actor in APPROVERS:
            path = f"/v1/ntf/tasks/{ok(answer)['tasks'][-1]['id']}/approve"
            await asyncio.sleep(pause)
            began = time.perf_counter()
            answer = await self._api.post(path, headers=self._as[actor])
            took.append(time.perf_counter() - began)
        run = self._temporal.get_workflow_handle(f"{TENANT}/leave/{request['subject']}")
        assert answer.is_success and (await run.result())["status"] == "APPROVED"
        return took[0]


async def set_up(ntf: Installation, chain: dict[str, Any] = CHAIN) -> dict[str, str]:
    """Returns a token for the module and for each approver."""
    await ntf.add_tenant(TENANT)
    operator = Caller.operator(TENANT)
    async with ntf.runtime.db.tenant(TENANT) as tx:
        await tx.execute(tenants.update(), {"settings": {"channels.enabled": ["IN_APP"]}})
        registration = RequestTypeInput(handler_task_queue=bare.MODULE_QUEUE)
        await put_request_type(tx, operator, "leave", registration)
        await apply_chain(tx, operator, "leave", Chain.parse(chain))
        keys = {person: await tokens.mint(tx, person=person) for person in APPROVERS}
        return keys | {"module": await tokens.mint(tx, service="leave", roles=["module"])}


async def drained(ntf: Installation) -> None:
    pending = sa.select(outbox.c.id).where(outbox.c.status == "PENDING").limit(1)
    while True:
        async with ntf.runtime.db.tenant(TENANT) as tx:
            if not await tx.first(pending):
                return
        await asyncio.sleep(0.02)


async def many(work: Callable[[], Awaitable[object]], count: int) -> None:
    remaining = iter(range(count))

    async def one_after_another() -> None:
        for _ in remaining:
            await work()

    await asyncio.gather(*(one_after_another() for _ in range(AT_ONCE)))


async def rate(ntf: Installation, journey: Journey, count: int) -> float:
    began = time.perf_counter()
    await many(lambda: journey(0), count)
    await drained(ntf)
    return count / (time.perf_counter() - began)


@asynccontextmanager
async def running() -> AsyncIterator[tuple[Installation, Journeys]]:
    async with installed(rate_limit="0") as ntf:
        keys, port = await set_up(ntf), ntf.stack.ports.reserve(None)
        with psycopg.connect(ntf.stack.owner_url) as owner:
            owner.execute(bare.TABLE)
        with ExitStack() as processes:
            processes.enter_context(ntf.process("worker"))
            processes.enter_context(ntf.process("api", "--port", str(port)))
            command = [sys.executable, "-m", "benchmarks.bare"]
            baseline = await asyncio.to_thread(subprocess.Popen, command, env=ntf.environment)
            processes.callback(baseline.terminate)
            async with (
                httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False) as api,
                Worker(ntf.runtime.temporal, task_queue=bare.MODULE_QUEUE, activities=handlers()),
            ):
                api.timeout = httpx.Timeout(30)
                await until_ready(api)
                yield ntf, Journeys(ntf, api, keys)


async def main(count: int = 100, rounds: int = 3) -> None:
    async with running() as (ntf, journeys):
        ways: dict[str, Journey] = {
            "Bare workflow": journeys.bare,
            "NTF, Temporal client": journeys.client,
            "NTF, HTTP": journeys.http,
        }
        for journey in ways.values():
            await many(lambda warming=journey: warming(0), 50)
        await drained(ntf)
        rates: dict[str, list[float]] = {name: [] for name in ways}
        clicks: dict[str, list[float]] = {name: [] for name in ways}
        used: dict[str, Counter[str]] = {name: Counter() for name in ways}
        # In turn, so that a drift in the machine falls on all alike.
        for name, way in list(ways.items()) * rounds:
            with cpu.counting(used[name]):
                rates[name].append(await rate(ntf, way, count))
        for name, way in list(ways.items()) * 10 * rounds:
            clicks[name].append(await way(0.25))

    base_rate, base_click = (statistics.median(of["Bare workflow"]) for of in (rates, clicks))
    for name in ways:
        per_second, click = statistics.median(rates[name]), statistics.median(clicks[name])
        print(
            f"{name}: {per_second:.1f} a second ({per_second / base_rate:.2f} of bare); "
            f"idle approve p50 {click * 1000:.1f} ms ({click / base_click:.2f} times)"
        )
        parts = (f"{part} {ms / count / rounds:.1f}" for part, ms in used[name].most_common())
        print(f"  ms of CPU for each: {', '.join(parts)}")


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
