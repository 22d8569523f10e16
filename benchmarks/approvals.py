"""Two-step approvals a second, and the time one approval takes, beside a bare Temporal workflow.

NTF keeps its timeline and makes its in-app notices. A round ends when every workflow has closed,
which follows its handler, and nothing is left in the outbox or waits to be sent.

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
import uvloop
from temporalio.worker import Worker

from benchmarks import bare, cpu, sinks
from benchmarks.installation import Installation, installed, until_ready
from ntf.access import tokens
from ntf.access.permissions import Caller
from ntf.approvals.chains import Chain
from ntf.approvals.setup.registering import put_request_type
from ntf.approvals.setup.request_types import RequestTypeInput
from ntf.approvals.setup.versions import apply_chain
from ntf.db.base import tenants
from ntf_client import handlers
from ntf_client.calls import Address

TENANT = "acme"
MAILING = "mailing"  # a tenant with e-mail on
AT_ONCE = 16
PAUSE_SECONDS = 0.5
BARE, HTTP, WITH_EMAIL = "the bare workflow", "NTF by HTTP", "NTF by HTTP with e-mail"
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
    """`keys` holds each tenant's tokens."""

    def __init__(
        self, ntf: Installation, api: httpx.AsyncClient, keys: dict[str, dict[str, str]]
    ) -> None:
        self._temporal = ntf.runtime.temporal
        self._api = api
        self._keys = keys
        self._callers = asyncio.Semaphore(AT_ONCE)

    async def post(self, who: str, path: str, body: Any = None, tenant: str = TENANT) -> Any:
        headers = {"Authorization": f"Bearer {self._keys[tenant][who]}"}
        return await self._api.post(f"/v1/ntf{path}", json=body, headers=headers)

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
        async with self._callers:
            run, took = await self._temporal.start_workflow(workflow, request, **options), []
        for actor in APPROVERS:
            await asyncio.sleep(pause)
            async with self._callers:
                began = time.perf_counter()
                await run.execute_update(
                    "act", {"command": "approve", "actor": actor, "command_id": actor}
                )
                took.append(time.perf_counter() - began)
        assert (await run.result())["status"] == "APPROVED"
        return took[0]

    async def http(self, pause: float, tenant: str = TENANT) -> float:
        request, took = new_request(), []
        async with self._callers:
            instance = ok(await self.post("module", "/instances", request, tenant))
        for actor in APPROVERS:
            path = f"/tasks/{instance['tasks'][-1]['id']}/approve"
            await asyncio.sleep(pause)
            async with self._callers:
                began = time.perf_counter()
                instance = ok(await self.post(actor, path, tenant=tenant))
                took.append(time.perf_counter() - began)
        run = self._temporal.get_workflow_handle(f"{tenant}/leave/{request['subject']}")
        assert (await run.result())["status"] == "APPROVED"
        return took[0]

    async def mailing(self, pause: float) -> float:
        return await self.http(pause, MAILING)


async def set_up(
    ntf: Installation, chain: dict[str, Any] = CHAIN, tenant: str = TENANT
) -> dict[str, str]:
    """Returns a token for the module and for each approver."""
    await ntf.add_tenant(tenant)
    operator = Caller.operator(tenant)
    channels = ["IN_APP", "EMAIL"] if tenant == MAILING else ["IN_APP"]
    async with ntf.runtime.db.tenant(tenant) as tx:
        await tx.execute(tenants.update(), {"settings": {"channels.enabled": channels}})
        registration = RequestTypeInput(handler_task_queue=bare.MODULE_QUEUE)
        await put_request_type(tx, operator, "leave", registration)
        await apply_chain(tx, operator, "leave", Chain.parse(chain))
        keys = {person: await tokens.mint(tx, person=person) for person in APPROVERS}
        return keys | {"module": await tokens.mint(tx, service="leave", roles=["module"])}


async def drained(ntf: Installation) -> None:
    unfinished = """
        SELECT EXISTS (SELECT FROM ntf.outbox WHERE status = 'PENDING')
            OR EXISTS (SELECT FROM ntf.deliveries WHERE finished_at IS NULL)
    """
    # The owner sees every tenant, so asking costs no more with many of them.
    async with await psycopg.AsyncConnection.connect(ntf.stack.owner_url, autocommit=True) as owner:
        while await (await owner.execute(unfinished)).fetchone() == (True,):  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def many(work: Callable[[], Awaitable[object]], count: int, at_once: int = AT_ONCE) -> None:
    remaining = iter(range(count))

    async def one_after_another() -> None:
        for _ in remaining:
            await work()

    await asyncio.gather(*(one_after_another() for _ in range(at_once)))


async def rate(ntf: Installation, journey: Journey, count: int, pause: float = 0) -> float:
    """With a pause all the requests are open at once, so that the callers are never idle."""
    began = time.perf_counter()
    await many(lambda: journey(pause), count, count if pause else AT_ONCE)
    await drained(ntf)
    return count / (time.perf_counter() - began)


@asynccontextmanager
async def running(**settings: str) -> AsyncIterator[tuple[Installation, Journeys]]:
    async with installed(rate_limit="0", **settings) as ntf:
        keys = {tenant: await set_up(ntf, tenant=tenant) for tenant in (TENANT, MAILING)}
        port = ntf.stack.ports.reserve(None)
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
                api.timeout = httpx.Timeout(300)  # A slow answer is a figure, not a failure.
                await until_ready(api)
                yield ntf, Journeys(ntf, api, keys)


async def compare_rates(
    ntf: Installation, ways: dict[str, Journey], count: int, rounds: int, pause: float
) -> None:
    rates: dict[str, list[float]] = {name: [] for name in ways}
    used: dict[str, Counter[str]] = {name: Counter() for name in ways}
    # In turn, so that a drift in the machine falls on all alike.
    for name, way in list(ways.items()) * rounds:
        with cpu.counting(used[name]):
            rates[name].append(await rate(ntf, way, count, pause))
    medians = {name: statistics.median(each) for name, each in rates.items()}
    for name, per_second in medians.items():
        base = HTTP if name == WITH_EMAIL else BARE
        print(f"  {name}: {per_second:.1f} a second ({per_second / medians[base]:.2f} of {base})")
        parts = (f"{part} {ms / count / rounds:.1f}" for part, ms in used[name].most_common())
        print(f"    ms of CPU for each: {', '.join(parts)}")


async def compare_clicks(ways: dict[str, Journey], count: int) -> None:
    clicks: dict[str, list[float]] = {name: [] for name in ways}
    for name, way in list(ways.items()) * count:
        clicks[name].append(await way(0.25))
    medians = {name: statistics.median(each) for name, each in clicks.items()}
    for name, click in medians.items():
        print(f"  {name}: {click * 1000:.1f} ms ({click / medians[BARE]:.2f} times {BARE})")


async def main(sink: sinks.Sink, count: int = 100, rounds: int = 3) -> None:
    async with running(smtp_url=f"smtp://127.0.0.1:{sink.port}") as (ntf, journeys):
        ways: dict[str, Journey] = {
            BARE: journeys.bare,
            "NTF by the Temporal client": journeys.client,
            HTTP: journeys.http,
        }
        with_email = ways | {WITH_EMAIL: journeys.mailing}
        for journey in with_email.values():
            await rate(ntf, journey, 40)
        for title, pause in (("Each step at once", 0), ("With pauses", PAUSE_SECONDS)):
            print(title)
            before = sink.received.value
            await compare_rates(ntf, with_email, count, rounds, pause)
            # A task that closes before its e-mail has left needs none.
            print(f"    e-mails for each: {(sink.received.value - before) / count / rounds:.1f}")
        print("Approve when idle, p50")
        await compare_clicks(ways, 10 * rounds)


if __name__ == "__main__":
    with sinks.running(sinks.smtp) as mail_server:
        uvloop.run(main(mail_server, *map(int, sys.argv[1:])))
