"""What one approval costs with one or two of each process, and with one tenant or many.

Every process shares the same cores, so more of them cannot be faster here. What this shows is
whether they get in each other's way, and whether a tenant costs anything just by being there.

python -m benchmarks.scale [TENANTS] [APPROVALS_PER_ROUND] [ROUNDS]
"""

import asyncio
import itertools
import statistics
import sys
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import httpx
import psutil
import uvloop
from temporalio.worker import Worker

from benchmarks import bare, cpu
from benchmarks.approvals import Journey, Journeys, rate, set_up
from benchmarks.installation import Installation, installed, until_ready
from ntf_client import handlers

IDLE_SECONDS = 20
Keys = dict[str, dict[str, str]]


@asynccontextmanager
async def replicas(ntf: Installation, keys: Keys, count: int) -> AsyncIterator[Journey]:
    """Runs `count` workers and API processes. Requests go to each tenant and API in turn."""
    async with AsyncExitStack() as running:
        callers = []
        for _ in range(count):
            port = ntf.stack.ports.reserve(None)
            running.enter_context(ntf.process("worker"))
            running.enter_context(ntf.process("api", "--port", str(port)))
            url = f"http://127.0.0.1:{port}"
            api = httpx.AsyncClient(base_url=url, trust_env=False, timeout=300)
            await until_ready(await running.enter_async_context(api))
            callers.append(Journeys(ntf, api, keys))
        turns = itertools.cycle(itertools.product(keys, callers))

        async def journey(pause: float) -> float:
            tenant, caller = next(turns)
            return await caller.http(pause, tenant)

        yield journey


async def measure(ntf: Installation, journey: Journey, count: int, rounds: int) -> float:
    """Returns the milliseconds of CPU that an approval costs the installation."""
    used: Counter[str] = Counter()
    with cpu.counting(used):
        per_second = statistics.median([await rate(ntf, journey, count) for _ in range(rounds)])
    del used["callers"]
    parts = ", ".join(f"{part} {ms / count / rounds:.1f}" for part, ms in sorted(used.items()))
    print(f"  {per_second:.1f} a second; ms of CPU for each: {parts}")

    idle: Counter[str] = Counter()
    with cpu.counting(idle):
        await asyncio.sleep(IDLE_SECONDS)
    del idle["callers"]
    print(f"  Idle: {idle.total() / IDLE_SECONDS / 10:.1f}% of a core. {_memory()}")
    return used.total() / count / rounds


def _memory() -> str:
    largest: Counter[str] = Counter()
    for process in psutil.Process().children():
        if (part := cpu.part(process)) in ("API", "worker"):
            largest[part] = max(largest[part], process.memory_info().rss // 10**6)
    return ", ".join(f"{part} {megabytes} MB" for part, megabytes in sorted(largest.items()))


async def main(most_tenants: int = 200, count: int = 200, rounds: int = 3) -> None:
    keys: Keys = {}
    costs = []
    async with (
        installed(rate_limit="0") as ntf,
        Worker(ntf.runtime.temporal, task_queue=bare.MODULE_QUEUE, activities=handlers()),
    ):
        for tenants, processes in itertools.product((1, most_tenants), (1, 2)):
            for tenant in (f"tenant{number}" for number in range(len(keys), tenants)):
                keys[tenant] = await set_up(ntf, tenant=tenant)
            print(f"Tenants: {tenants}. Workers, and API processes: {processes}")
            async with replicas(ntf, keys, processes) as journey:
                await rate(ntf, journey, max(40, tenants * processes))  # fills the caches
                costs.append(await measure(ntf, journey, count, rounds))
            print(f"  In all: {costs[-1]:.1f} ms, {costs[-1] / costs[0]:.2f} times the first")


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
