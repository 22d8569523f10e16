"""The CPU that notices add to a two-step approval: two task notices, two withdrawals and a
decision notice, each with its e-mail queued. PostgreSQL's share is read from Linux's /proc.

python -m benchmarks.notice_cost [APPROVALS]
"""

import asyncio
import sys
import time
from pathlib import Path
from uuid import uuid4

import sqlalchemy as sa

from benchmarks.installation import installed
from ntf.approvals.commands import Command, Start
from ntf.approvals.engine import Engine
from ntf.directory.tables import grants
from ntf.notices.fanout import consume_events
from ntf.notices.tables import notices
from ntf.outbox.entries import Entry
from ntf.runtime import Runtime

_TAKE = sa.text("""
    UPDATE ntf.outbox SET status = 'DONE' WHERE status = 'PENDING' AND kind = 'event'
    RETURNING id, body, service, created_at
""")


async def cost_of_batch(runtime: Runtime) -> tuple[float, float]:
    """Seconds of CPU in this process and in PostgreSQL, for the events that are waiting."""
    async with runtime.db.tenant("acme") as tx:
        entries = sorted((Entry(*row) for row in await tx.all(_TAKE)), key=lambda e: e.id)
        backend = Path(f"/proc/{await tx.scalar(sa.func.pg_backend_pid().select())}/schedstat")

        def used() -> tuple[float, float]:
            return time.process_time(), int(backend.read_text().split()[0]) / 1e9

        before = used()
        await consume_events(runtime, tx, entries)
        after = used()
    return after[0] - before[0], after[1] - before[1]


async def measure(runtime: Runtime, count: int, per_batch: int) -> tuple[float, float]:
    """As under steady load, each batch holds starts, first approvals and last approvals."""
    waves: list[list[str]] = []
    costs = []
    for number in range(count // per_batch + 2):
        waves = [[uuid4().hex for _ in range(per_batch)], *waves[:2]]
        async with runtime.db.tenant("acme") as tx:
            for n, subject in enumerate(waves[0]):
                given = {"subject": subject, "requester": f"p{n + 2}", "context": {"days": 6}}
                await Engine(tx, "leave", subject).start(Start(request_type="leave", **given))
            for actor, wave in zip(("p0", "p1"), waves[1:], strict=False):
                for subject in wave:
                    await Engine(tx, "leave", subject).act(Command(command="approve", actor=actor))
        cost = await cost_of_batch(runtime)
        if number >= 2:
            costs.append(cost)
    ours, postgres = (
        sum(part) / len(costs) / per_batch * 1000 for part in zip(*costs, strict=True)
    )
    return ours, postgres


async def main(count: int = 200) -> None:
    # Nothing is sent: an account is needed only so that the e-mails are queued.
    async with installed(smtp_url="smtp://127.0.0.1") as ntf:
        await ntf.add_tenant("acme")
        async with ntf.runtime.db.tenant("acme") as tx:
            await tx.execute(grants.insert(), {"person_id": "p1", "role": "hr_manager"})
        await measure(ntf.runtime, 20, 1)
        for per_batch in (1, 2, 5, 16):
            ours, postgres = await measure(ntf.runtime, count, per_batch)
            print(
                f"{per_batch:2} approvals in a batch: {ours + postgres:.1f} ms each "
                f"({ours:.1f} in the worker, {postgres:.1f} in PostgreSQL)"
            )
        async with ntf.runtime.db.tenant("acme") as tx:
            counted = sa.select(sa.func.count(), sa.func.count(notices.c.withdrawn_at))
            print("{:,} notices made, {:,} withdrawn".format(*await tx.one(counted)))


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
