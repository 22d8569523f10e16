"""What one approval costs with one or two of each process, and with one tenant or many.

Every process shares the same cores, so more of them cannot be faster here. What this shows is
whether they get in each other's way, and whether a tenant costs anything just by being there.

python -m benchmarks.scale [TENANTS] [APPROVALS_PER_ROUND] [ROUNDS]
"""

import asyncio
import itertools
import sys
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

import httpx
import psutil
import uvloop
from temporalio.worker import Worker

from benchmarks import bare, cpu
from benchmarks.approvals import AT_ONCE, Journeys, drained, many, set_up
from benchmarks.installation import Installation, installed, until_ready
from ntf_client import handlers

IDLE_SECONDS = 10
# Longer than a lane waits for more events, so each command's are relayed by themselves.
PAUSE_SECONDS = 0.15


@dataclass(frozen=True)
class Load:
    name: str
    at_once: int
    pause: float = 0
    tenants: int | None = None  # that are busy; all of them unless it says


LOADS = (
    Load("One request at a time, tenants in turn", 1, PAUSE_SECONDS),
    Load("At full speed, in one tenant", AT_ONCE, tenants=1),
    Load("At full speed, tenants in turn", AT_ONCE),
)


class Subject:
    """An installation with its own servers, whose processes are counted apart from the others."""

    def __init__(
        self,
        ntf: Installation,
        tenants: Sequence[str],
        callers: Sequence[Journeys],
        processes: set[psutil.Process],
    ) -> None:
        self.name = f"Tenants {len(tenants)}, workers and API processes {len(callers)}"
        self.processes = processes
        self._ntf = ntf
        self._turns = {
            load: itertools.cycle(itertools.product(tenants[: load.tenants], callers))
            for load in LOADS
        }

    async def run(self, load: Load, count: int) -> None:
        async def journey() -> None:
            tenant, caller = next(self._turns[load])
            await caller.http(load.pause, tenant)
            await asyncio.sleep(load.pause)

        await many(journey, count, load.at_once)
        await drained(self._ntf)


@asynccontextmanager
async def subject(tenants: int, replicas: int) -> AsyncIterator[Subject]:
    others = set(psutil.Process().children())
    async with AsyncExitStack() as running:
        ntf = await running.enter_async_context(installed(rate_limit="0"))
        module = Worker(ntf.runtime.temporal, task_queue=bare.MODULE_QUEUE, activities=handlers())
        await running.enter_async_context(module)
        keys = {f"t{n}": await set_up(ntf, tenant=f"t{n}") for n in range(tenants)}
        callers = []
        for _ in range(replicas):
            port = ntf.stack.ports.reserve(None)
            running.enter_context(ntf.process("worker"))
            running.enter_context(ntf.process("api", "--port", str(port)))
            url = f"http://127.0.0.1:{port}"
            api = httpx.AsyncClient(base_url=url, trust_env=False, timeout=300)
            await until_ready(await running.enter_async_context(api))
            callers.append(Journeys(ntf, api, keys))
        yield Subject(ntf, list(keys), callers, set(psutil.Process().children()) - others)


async def compare(subjects: Sequence[Subject], load: Load, count: int, rounds: int) -> None:
    used: defaultdict[Subject, Counter[str]] = defaultdict(Counter)
    seconds: defaultdict[Subject, float] = defaultdict(float)
    # In turn, so that a drift in the machine falls on all alike.
    for each in list(subjects) * rounds:
        with cpu.counting(used[each], each.processes):
            began = time.perf_counter()
            await each.run(load, count)
            seconds[each] += time.perf_counter() - began
    print(load.name)
    approvals, first = count * rounds, used[subjects[0]].total()
    for each, parts in used.items():
        cost = f"{parts.total() / approvals:.0f} ms of CPU ({parts.total() / first:.2f})"
        print(f"  {each.name}: {cost}, {approvals / seconds[each]:.1f} a second")
        print("   ", ", ".join(f"{p} {ms / approvals:.1f}" for p, ms in sorted(parts.items())))


async def at_rest(subjects: Sequence[Subject]) -> None:
    print("At rest")
    for each in subjects:
        used: Counter[str] = Counter()
        with cpu.counting(used, each.processes):
            await asyncio.sleep(IDLE_SECONDS)
        own = [p for p in each.processes if cpu.part(p) in ("API", "worker")]
        largest = max(process.memory_info().rss for process in own) / 10**6
        share = used.total() / 1000 / IDLE_SECONDS
        print(f"  {each.name}: {share:.1%} of a core; NTF's largest process holds {largest:.0f} MB")


async def main(most_tenants: int = 200, count: int = 100, rounds: int = 3) -> None:
    async with AsyncExitStack() as running:
        sizes = itertools.product((1, most_tenants), (1, 2))
        subjects = [await running.enter_async_context(subject(*size)) for size in sizes]
        for each in subjects:
            await each.run(LOADS[-1], 2 * most_tenants)  # fills every process's caches
        for load in LOADS:
            await compare(subjects, load, count // 10 if load.pause else count, rounds)
        await at_rest(subjects)


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
