"""Whether the inbox slows as tasks pile up, and how a dry run grows with the tenant.

python -m benchmarks.growth [TASKS]
"""

import asyncio
import statistics
import sys
import time

import psycopg

from benchmarks.installation import Installation, installed
from ntf.access.permissions import Caller
from ntf.approvals import inbox, trials
from ntf.approvals.chains import Chain
from ntf.directory.tables import grants, people

APPROVERS = 100
OPEN = 2_000
# History grows, while what is waiting stays the same: twenty tasks for each approver.
_FILL = """
    WITH made AS (
        INSERT INTO ntf.instances
        SELECT %(tenant)s, lpad(to_hex(n), 32, '0')::uuid, 'leave', n, '{"context": {"days": 2}}',
            'p999', 'p999', NULL, 1, 'RUNNING', false, false, n > %(closed)s, '{}', '{}', now(),
            CASE WHEN n <= %(closed)s THEN now() END
        FROM generate_series(1, %(count)s) n RETURNING id, subject::int AS n, closed_at
    )
    INSERT INTO ntf.tasks (tenant, id, instance_id, assignee, step, step_name, revision, status,
        escalation_level, created_at, closed_at)
    SELECT %(tenant)s, id, id, 'p' || n %% %(approvers)s, 1, 'Manager', 1,
        CASE WHEN closed_at IS NULL THEN 'OPEN' ELSE 'DONE' END, 0, now(), closed_at
    FROM made
"""
DRAFT = {
    "steps": [
        {"resolver": "SKIP_LEVEL_MANAGER"},
        {"resolver": "DEPARTMENT_HEAD"},
        {"resolver": "ROLE_IN_SCOPE", "resolver_args": {"role": "hr_manager"}},
    ]
}


async def time_inbox(ntf: Installation, tenant: str, reader: int) -> float:
    async with ntf.runtime.db.tenant(tenant) as tx:
        began = time.perf_counter()
        caller = Caller(tenant, f"p{reader % APPROVERS}")
        page = await inbox.list_tasks(tx, caller, inbox.TaskFilter())
        assert len(page.items) == OPEN // APPROVERS
        return (time.perf_counter() - began) * 1000


async def inbox_growth(ntf: Installation, count: int) -> None:
    sizes = {"small": 10_000, "large": count}
    for tenant, size in sizes.items():
        await ntf.add_tenant(tenant)
        values = {"tenant": tenant, "count": size, "closed": size - OPEN, "approvers": APPROVERS}
        with psycopg.connect(ntf.stack.owner_url, autocommit=True) as owner:
            owner.execute(_FILL, values)
            owner.execute("ANALYZE")
    pairs = [[await time_inbox(ntf, tenant, n) for tenant in sizes] for n in range(400)]
    small, large = (statistics.quantiles(of, n=20)[-1] for of in zip(*pairs, strict=True))
    print(
        f"Inbox, p95: {small:.1f} ms with 10,000 tasks, "
        f"{large:.1f} ms with {count:,} ({large / small:.2f} times)"
    )


async def dry_run(ntf: Installation, size: int) -> None:
    """Eight reports to a manager, and an HR manager at each of fifty locations."""
    tenant = f"people-{size}"
    await ntf.add_tenant(tenant)
    staff = [
        {
            "id": f"e{n}",
            "name": "E",
            "manager_id": f"e{(n - 1) // 8}" if n else None,
            "location": f"l{n % 50}",
        }
        for n in range(size)
    ]
    held = [{"person_id": f"e{n}", "role": "hr_manager", "location": f"l{n}"} for n in range(50)]
    async with ntf.runtime.db.tenant(tenant) as tx:
        await tx.execute(people.delete())
        await tx.execute(people.insert(), staff)
        await tx.execute(grants.insert(), held)
    async with ntf.runtime.db.tenant(tenant) as tx:
        began = time.perf_counter()
        given = trials.DryRunInput(context={"days": 7}, chain=Chain.parse(DRAFT))
        result = await trials.dry_run(tx, Caller.operator(tenant), "leave", given)
    print(
        f"Dry run of three steps over {result.people:,} people: {time.perf_counter() - began:.1f} s"
    )


async def main(count: int = 1_000_000) -> None:
    async with installed() as ntf:
        for size in (10_000, 40_000):
            await dry_run(ntf, size)
        await inbox_growth(ntf, count)


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
