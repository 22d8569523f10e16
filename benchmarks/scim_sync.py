"""A first sync over SCIM, in a shuffled order: its pace, and whether every line ends up right.

python -m benchmarks.scim_sync [PEOPLE]
"""

import asyncio
import random
import sys
import time
from typing import Any

import httpx
import sqlalchemy as sa

from api.app import create_app
from benchmarks.installation import installed
from ntf.access import tokens
from ntf.directory.scim.mapping import ENTERPRISE
from ntf.directory.scim.tables import scim_pending
from ntf.directory.tables import people
from ntf.tenants import NewTenant, create_tenant

SPAN = 8


def manager_of(n: int) -> str | None:
    return f"E{(n - 1) // SPAN}" if n else None


def user(n: int) -> dict[str, Any]:
    place = {"employeeNumber": f"E{n}", "department": f"D{n % 20}"}
    return {
        "schemas": ["urn:ietf:params:scim:schemas:core:2.0:User", ENTERPRISE],
        "userName": f"p{n}@example.com",
        "displayName": f"Person {n}",
        "emails": [{"type": "work", "value": f"p{n}@example.com"}],
        "active": True,
        ENTERPRISE: place | {"manager": {"value": manager_of(n)}},
    }


async def measure(count: int) -> None:
    async with installed(rate_limit="0") as installation:
        db = installation.runtime.db
        await create_tenant(db, NewTenant(key="acme"))
        async with db.tenant("acme") as tx:
            key = await tokens.mint(tx, service="idp", roles=["directory"])
        client = httpx.AsyncClient(
            transport=httpx.ASGITransport(create_app(installation.runtime)),
            base_url="http://127.0.0.1/scim/v2",
            headers={"Authorization": f"Bearer {key}"},
        )
        (await client.get("/Users")).raise_for_status()  # The first call imports the libraries.
        order, tenth, seconds = random.Random(1).sample(range(count), count), count // 10, []
        cpu = time.process_time()
        for start in range(0, count, tenth):
            began = time.perf_counter()
            for n in order[start : start + tenth]:
                (await client.post("/Users", json=user(n))).raise_for_status()
            seconds.append(time.perf_counter() - began)
            print(f"{min(start + tenth, count):,} sent after {sum(seconds):.0f} s", flush=True)
        cpu = time.process_time() - cpu
        async with db.tenant("acme") as tx:
            lines = {row.id: row.manager_id for row in await tx.all(sa.select(people))}
            pending = await tx.scalar(sa.select(sa.func.count()).select_from(scim_pending))
    right = sum(lines.get(f"E{n}", "") == manager_of(n) for n in range(count))
    print(f"Right reporting lines: {right:,} of {count:,}; still pending: {pending:,}")
    print(f"CPU of the API and its client: {cpu / count * 1000:.1f} ms for each person")
    print(f"The last tenth took {seconds[9] / seconds[0]:.2f} times as long as the first")
    if right != count or pending:
        sys.exit("The sync ended with wrong reporting lines.")


if __name__ == "__main__":
    asyncio.run(measure(int(sys.argv[1]) if sys.argv[1:] else 10_000))
