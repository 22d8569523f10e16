"""How long a dry run over a whole tenant takes, and whether the time grows linearly.

python -m benchmarks.dry_run [PEOPLE]
"""

import asyncio
import sys
import time

from benchmarks.installation import Installation, installed
from ntf.access.permissions import Caller
from ntf.approvals.chains import Chain
from ntf.approvals.setup import previews
from ntf.directory.tables import grants, people

DRAFT = {
    "steps": [
        {"resolver": "SKIP_LEVEL_MANAGER"},
        {"resolver": "DEPARTMENT_HEAD"},
        {"resolver": "ROLE_IN_SCOPE", "resolver_args": {"role": "hr_manager"}},
    ]
}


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
        given = previews.DryRunInput(context={"days": 7}, chain=Chain.parse(DRAFT))
        result = await previews.dry_run(tx, Caller.operator(tenant), "leave", given)
    print(
        f"Dry run of three steps over {result.people:,} people: {time.perf_counter() - began:.1f} s"
    )


async def main(size: int = 10_000) -> None:
    async with installed() as ntf:
        for times in (1, 4):
            await dry_run(ntf, size * times)


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
