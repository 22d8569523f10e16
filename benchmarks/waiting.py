"""What waiting costs: how late an idle system's timers are, and the worker's memory as
instances pile up.

python -m benchmarks.waiting [INSTANCES]
"""

import asyncio
import statistics
import sys

import psutil
import sqlalchemy as sa
import uvloop

from benchmarks.approvals import TENANT, drained, many, new_request, set_up
from benchmarks.installation import Installation, installed
from ntf.access.permissions import Caller
from ntf.approvals.chains import Chain
from ntf.approvals.setup.versions import apply_chain
from ntf_client import Approvals

TIMERS = 200
HOURS = 0.002
_LATENESS = sa.text("""
    SELECT extract(epoch FROM reminded.at - started.at) - :seconds
    FROM ntf.timeline started JOIN ntf.timeline reminded USING (instance_id)
    WHERE started.kind = 'STARTED' AND reminded.kind = 'REMINDED'
""")


async def file(ntf: Installation, request_type: str) -> None:
    request = new_request()
    await Approvals(ntf.runtime.temporal, TENANT, request_type).start(
        request["subject"], requester=request["requester"], context=request["context"]
    )


async def lateness(ntf: Installation) -> list[float]:
    step = {"resolver": "REPORTING_MANAGER", "remind_after_hours": HOURS}
    async with ntf.runtime.db.tenant(TENANT) as tx:
        await apply_chain(tx, Caller.operator(TENANT), "timed", Chain.parse({"steps": [step]}))
    for _ in range(TIMERS):
        await file(ntf, "timed")
        await asyncio.sleep(0.1)
    while True:
        async with ntf.runtime.db.tenant(TENANT) as tx:
            late = await tx.scalars(_LATENESS, {"seconds": HOURS * 3600})
        if len(late) == TIMERS:
            return [float(seconds) for seconds in late]
        await asyncio.sleep(1)


async def main(count: int = 20_000) -> None:
    async with installed() as ntf:
        await set_up(ntf)
        with ntf.process("worker") as worker:
            late = statistics.quantiles(await lateness(ntf), n=100, method="inclusive")
            print(
                f"{TIMERS} reminders were late by {late[49]:.2f} s at p50, {late[98]:.2f} s at p99"
            )
            sizes, filed = [], TIMERS
            for waiting in (count // 10, count):
                await many(lambda: file(ntf, "leave"), waiting - filed)
                await drained(ntf)
                filed = waiting
                sizes.append(psutil.Process(worker.pid).memory_info().rss / 2**20)
                print(f"With {waiting:,} waiting, the worker holds {sizes[-1]:.0f} MB", flush=True)
    print(f"That is {sizes[1] / sizes[0]:.2f} times")


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
