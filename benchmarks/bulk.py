"""Bulk approvals of 200, alone and two on the same tasks, and 32 callers who never pause.

python -m benchmarks.bulk
"""

import asyncio
import time
from collections import Counter
from typing import Any

import uvloop

from benchmarks.approvals import APPROVERS, Journeys, drained, many, new_request, ok, running
from benchmarks.installation import Installation

SIZE = 200
CALLERS = 32


async def bulks(ntf: Installation, journeys: Journeys, at_once: int) -> None:
    task_ids: list[str] = []

    async def file() -> None:
        instance = ok(await journeys.post("module", "/instances", new_request()))
        task_ids.append(instance["tasks"][0]["id"])

    await many(file, SIZE)
    await drained(ntf)
    body, began = {"action": "APPROVE", "task_ids": task_ids}, time.perf_counter()
    calls = (journeys.post(APPROVERS[0], "/tasks/bulk", body) for _ in range(at_once))
    answers = await asyncio.gather(*calls)
    took = time.perf_counter() - began
    statuses = Counter(item["status"] for answer in answers for item in ok(answer)["results"])
    print(f"{at_once} at once, of {SIZE}: {took:.2f} s; statuses {dict(statuses)}")
    await drained(ntf)


async def crowd(journeys: Journeys) -> None:
    statuses: Counter[int] = Counter()
    slowest = 0.0

    async def call(who: str, path: str, body: Any = None) -> Any:
        nonlocal slowest
        began = time.perf_counter()
        answer = await journeys.post(who, path, body)
        slowest = max(slowest, time.perf_counter() - began)
        statuses[answer.status_code] += 1
        return answer.json() if answer.is_success else None

    async def raise_and_approve() -> None:
        instance = await call("module", "/instances", new_request())
        for actor in APPROVERS:
            if instance:
                instance = await call(actor, f"/tasks/{instance['tasks'][-1]['id']}/approve")

    await many(raise_and_approve, 10 * CALLERS, CALLERS)
    print(f"{CALLERS} callers: statuses {dict(statuses)}; the slowest call took {slowest:.2f} s")


async def main() -> None:
    async with running() as (ntf, journeys):
        await many(lambda: journeys.http(0), 30)
        await bulks(ntf, journeys, 1)
        await bulks(ntf, journeys, 2)
        await crowd(journeys)


if __name__ == "__main__":
    uvloop.run(main())
