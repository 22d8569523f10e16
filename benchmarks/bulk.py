"""Bulk approvals of 200, alone and two on the same tasks, and 32 callers who never pause.

python -m benchmarks.bulk
"""

import asyncio
import statistics
import time
from collections import Counter
from datetime import timedelta
from typing import Any

import uvloop

from benchmarks import cpu
from benchmarks.approvals import (
    APPROVERS,
    TENANT,
    Journeys,
    drained,
    many,
    new_request,
    ok,
    running,
)
from benchmarks.installation import Installation

SIZE = 200
CALLERS = 32


async def bulks(ntf: Installation, journeys: Journeys, at_once: int) -> None:
    task_ids: list[str] = []
    workflows: list[str] = []

    async def file() -> None:
        request = new_request()
        instance = ok(await journeys.post("module", "/instances", request))
        task_ids.append(instance["tasks"][0]["id"])
        workflows.append(f"{TENANT}/leave/{request['subject']}")

    async def caught_up() -> None:
        """So that a round does not pay for the workflow tasks of the one before it."""
        await drained(ntf)
        for workflow in workflows:
            run = ntf.runtime.temporal.get_workflow_handle(workflow)
            await run.query("status", rpc_timeout=timedelta(minutes=5))

    await many(file, SIZE)
    await caught_up()
    body = {"action": "APPROVE", "task_ids": task_ids}
    used: Counter[str] = Counter()
    with cpu.counting(used):
        began = time.perf_counter()
        calls = (journeys.post(APPROVERS[0], "/tasks/bulk", body) for _ in range(at_once))
        answers = await asyncio.gather(*calls)
        took = time.perf_counter() - began
    statuses = Counter(item["status"] for answer in answers for item in ok(answer)["results"])
    print(f"{at_once} at once, of {SIZE}: {took:.2f} s; statuses {dict(statuses)}")
    print(f"  ms of CPU: {', '.join(f'{part} {ms}' for part, ms in used.most_common())}")
    await caught_up()


async def crowd(journeys: Journeys) -> None:
    statuses: Counter[int] = Counter()
    waits: list[float] = []

    async def call(who: str, path: str, body: Any = None) -> Any:
        began = time.perf_counter()
        answer = await journeys.post(who, path, body)
        waits.append(time.perf_counter() - began)
        statuses[answer.status_code] += 1
        return answer.json() if answer.is_success else None

    async def raise_and_approve() -> None:
        instance = await call("module", "/instances", new_request())
        for actor in APPROVERS:
            if instance:
                instance = await call(actor, f"/tasks/{instance['tasks'][-1]['id']}/approve")

    await many(raise_and_approve, 10 * CALLERS, CALLERS)
    print(f"{CALLERS} callers: statuses {dict(statuses)}")
    print(f"  a call takes {statistics.median(waits):.2f} s at p50, and {max(waits):.2f} s at most")


async def main() -> None:
    async with running() as (ntf, journeys):
        await many(lambda: journeys.http(0), 30)
        await bulks(ntf, journeys, 1)
        await bulks(ntf, journeys, 2)
        await crowd(journeys)


if __name__ == "__main__":
    uvloop.run(main())
