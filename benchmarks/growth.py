"""Whether a person's inbox, decided list, searches and notices slow down as history grows 100-fold.

Each size has a database of its own, so the small one gains nothing and loses nothing by the large.

python -m benchmarks.growth [TASKS_AND_NOTICES]
"""

import asyncio
import statistics
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

import psycopg

from benchmarks.installation import Installation, installed
from ntf.access.permissions import Caller, Grant
from ntf.approvals.reading import inbox, instances
from ntf.db import Tx, migrate
from ntf.notices.centre import items

TENANT = "acme"
SMALL = 10_000
PEOPLE = 100
OPEN = 2_000
ROUNDS = 400
ADMIN = Caller(TENANT, "p8", grants=(Grant("hr_admin"),))
APPROVER = Caller(TENANT, "p7")
# History grows, while what is waiting stays the same: twenty tasks for each approver. Three titles
# in four have the common word. A rare one is in ten of each searcher's, spread through history.
_TASKS = """
    WITH made AS MATERIALIZED (
        SELECT n, lpad(to_hex(n), 32, '0')::uuid AS id, 'LV-' || lpad(n::text, 7, '0') AS subject,
            CASE WHEN n %% (%(count)s / 100 * 8) = 7 AND n < %(count)s * 0.8 THEN 'Sabbatical'
                WHEN n %% (%(count)s / 100 * 8) = 8 AND n < %(count)s * 0.8 THEN 'Secondment'
                WHEN n / %(people)s %% 4 > 0 THEN 'Holiday in' ELSE 'Exams in'
            END || to_char(at + n %% 365 * interval '1 day', ' FMMonth') AS title,
            'p' || 100 + n %% 899 AS requester, 'p' || n %% %(people)s AS approver, at,
            CASE WHEN n <= %(closed)s THEN at END AS closed_at,
            CASE WHEN n <= %(closed)s THEN 'APPROVED' ELSE 'RUNNING' END AS status
        FROM generate_series(1, %(count)s) n,
            LATERAL (SELECT now() - (%(count)s - n) * interval '1 minute') made (at)
    ),
    instances AS (
        INSERT INTO ntf.instances (tenant, id, request_type, subject, state, requester, initiator,
            title, version, status, stuck, handler_failed, needs_workflow, barred, concerns,
            created_at, closed_at)
        SELECT %(tenant)s, id, 'leave', subject, jsonb_build_object(
                'id', id, 'request_type', 'leave', 'subject', subject, 'requester', requester,
                'initiator', requester, 'title', title, 'version', 1, 'status', status,
                'created_at', at, 'closed_at', closed_at, 'context', '{"days": 2}'::jsonb,
                'approved_by', '[]'::jsonb, 'step', NULL),
            requester, requester, title, 1, status, false, false, closed_at IS NULL, '{}', '{}',
            at, closed_at
        FROM made
    ),
    timeline AS (
        INSERT INTO ntf.timeline (tenant, instance_id, seq, at, kind, revision, actor, via, auto)
        SELECT %(tenant)s, id, 1, at, 'STARTED', 1, requester, '{}', false FROM made
    )
    INSERT INTO ntf.tasks (tenant, id, instance_id, assignee, step, step_name, revision, status,
        escalation_level, created_at, closed_at, closed_by, decision)
    SELECT %(tenant)s, id, id, approver, 1, 'Manager', 1,
        CASE WHEN closed_at IS NULL THEN 'OPEN' ELSE 'DONE' END, 0, at, closed_at,
        CASE WHEN closed_at IS NOT NULL THEN approver END,
        CASE WHEN closed_at IS NOT NULL THEN 'approve' END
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
Filter = inbox.TaskFilter | instances.InstanceFilter


async def fill(ntf: Installation, count: int) -> None:
    await ntf.add_tenant(TENANT)
    values = {"tenant": TENANT, "count": count, "closed": count - OPEN, "people": PEOPLE}
    with psycopg.connect(ntf.stack.owner_url, autocommit=True) as owner:
        owner.execute("DROP INDEX ntf.instances_search")  # It is built sooner than it is filled.
        owner.execute(_TASKS, values)
        migrate.upgrade(ntf.stack.owner_url)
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


async def read_history(
    tx: Tx, _: Caller, *, searcher: Caller, filters: Filter, expected: int
) -> None:
    if isinstance(filters, inbox.TaskFilter):
        found = len((await inbox.list_tasks(tx, searcher, filters)).items)
    else:
        found = len((await instances.list_instances(tx, searcher, filters)).items)
    assert found == expected, (searcher, filters, found)


def history_reads() -> Iterator[tuple[str, Read]]:
    """Each finds as many at either size, so that only the looking differs."""
    for who, searcher, rare, subject in (
        ("approver", APPROVER, "sabbatical", "lv-0004207"),
        ("admin", ADMIN, "secondment", "lv-0004208"),
    ):
        read = partial(read_history, searcher=searcher)
        decided = partial(inbox.TaskFilter, state="decided")
        yield f"Decided, {who}", partial(read, filters=decided(), expected=50)
        for word, q, closed, waiting in (
            ("a common word", "holiday", 50, 15),
            ("a rare word", rare, 10, 0),
            ("a subject", subject, 1, 0),
            ("no match", "zeppelin", 0, 0),
        ):
            lists: dict[str, tuple[Filter, int]] = {
                "Inbox": (inbox.TaskFilter(q=q), waiting),
                "Decided": (decided(q=q), closed),
                "Requests": (instances.InstanceFilter(q=q), closed),
            }
            for name, (filters, expected) in lists.items():
                yield f"{name}, {who}, {word}", partial(read, filters=filters, expected=expected)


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
        **dict(history_reads()),
    }
    async with installed() as small, installed() as large:
        await fill(large, count)
        await fill(small, SMALL)
        for name, read in reads.items():
            # In turn, so that whatever else the machine is doing falls on both alike.
            pairs = [
                [await milliseconds(of, read, n) for of in (small, large)] for n in range(ROUNDS)
            ]
            few, many = (statistics.quantiles(of, n=20)[-1] for of in zip(*pairs, strict=True))
            print(
                f"{name}, p95: {few:.1f} ms with {SMALL:,} stored, "
                f"{many:.1f} ms with {count:,} ({many / few:.2f} times)"
            )


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
