"""Whether a person's inbox, notices and unread count slow down as history grows a hundredfold.

Each size has a database of its own, so the small one gains nothing and loses nothing by the large.

python -m benchmarks.growth [TASKS_AND_NOTICES]
"""

import asyncio
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from functools import partial

import psycopg

from benchmarks.installation import Installation, installed
from ntf.access.permissions import Caller
from ntf.approvals.reading import inbox
from ntf.db import Tx
from ntf.notices.centre import items

TENANT = "acme"
SMALL = 10_000
PEOPLE = 100
OPEN = 2_000
# History grows, while what is waiting stays the same: twenty tasks for each approver.
_TASKS = """
    WITH made AS (
        INSERT INTO ntf.instances
        SELECT %(tenant)s, lpad(to_hex(n), 32, '0')::uuid, 'leave', n, '{"context": {"days": 2}}',
            'p999', 'p999', NULL, 1, 'RUNNING', false, false, n > %(closed)s, '{}', '{}', now(),
            CASE WHEN n <= %(closed)s THEN now() END
        FROM generate_series(1, %(count)s) n RETURNING id, subject::int AS n, closed_at
    )
    INSERT INTO ntf.tasks (tenant, id, instance_id, assignee, step, step_name, revision, status,
        escalation_level, created_at, closed_at)
    SELECT %(tenant)s, id, id, 'p' || n %% %(people)s, 1, 'Manager', 1,
        CASE WHEN closed_at IS NULL THEN 'OPEN' ELSE 'DONE' END, 0, now(), closed_at
    FROM made
"""
# One notice a second up to now, among a hundred people. Most are read; the oldest have expired.
_NOTICES = """
    WITH made AS (
        INSERT INTO ntf.notices (tenant, id, request_id, type, category, severity, recipient,
            title, body, created_at, expires_at, read_at)
        SELECT %(tenant)s, lpad(to_hex(n), 32, '0')::uuid, gen_random_uuid(), 'payroll.paid',
            'STATUS', 'INFO', 'p' || n %% %(people)s, 'Payslip ' || n, repeat('Ready. ', 20),
            at, at + interval '2 hours', CASE WHEN n / %(people)s %% 4 > 0 THEN at END
        FROM generate_series(1, %(count)s) n,
            LATERAL (SELECT now() - (%(count)s - n) * interval '1 second') made (at)
        RETURNING tenant, id, type, recipient, created_at
    )
    INSERT INTO ntf.deliveries (tenant, id, channel, type, notice_id, person_id, status,
        not_before, created_at, finished_at)
    SELECT tenant, id, 'IN_APP', type, id, recipient, 'SENT', created_at, created_at, created_at
    FROM made
"""

Read = Callable[[Tx, Caller], Awaitable[None]]


async def fill(ntf: Installation, count: int) -> None:
    await ntf.add_tenant(TENANT)
    values = {"tenant": TENANT, "count": count, "closed": count - OPEN, "people": PEOPLE}
    with psycopg.connect(ntf.stack.owner_url, autocommit=True) as owner:
        owner.execute(_TASKS, values)
        owner.execute(_NOTICES, values)
        # Or autovacuum and the checkpoint would be at work while the reads are timed.
        owner.execute("VACUUM ANALYZE")
        owner.execute("CHECKPOINT")


async def read_inbox(tx: Tx, caller: Caller) -> None:
    page = await inbox.list_tasks(tx, caller, inbox.TaskFilter())
    assert len(page.items) == OPEN // PEOPLE


async def read_notices(tx: Tx, caller: Caller, *, unread: bool) -> None:
    page = await items.list_notices(tx, caller, items.NoticeFilter(unread=unread))
    assert page.items and page.unread_count


async def milliseconds(ntf: Installation, read: Read, person: int) -> float:
    async with ntf.runtime.db.tenant(TENANT) as tx:
        began = time.perf_counter()
        await read(tx, Caller(TENANT, f"p{person % PEOPLE}"))
        return (time.perf_counter() - began) * 1000


async def main(count: int = 1_000_000) -> None:
    reads: dict[str, Read] = {
        "Inbox": read_inbox,
        "Notices with the unread count": partial(read_notices, unread=False),
        "Unread notices with their count": partial(read_notices, unread=True),
    }
    async with installed() as small, installed() as large:
        await fill(large, count)
        await fill(small, SMALL)
        for name, read in reads.items():
            # In turn, so that whatever else the machine is doing falls on both alike.
            pairs = [[await milliseconds(of, read, n) for of in (small, large)] for n in range(400)]
            few, many = (statistics.quantiles(of, n=20)[-1] for of in zip(*pairs, strict=True))
            print(
                f"{name}, p95: {few:.1f} ms with {SMALL:,} stored, "
                f"{many:.1f} ms with {count:,} ({many / few:.2f} times)"
            )


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
