"""Starting a claim of 200 lines in 50 groups over HTTP, beside starting a plain request.

python -m benchmarks.claims
"""

import statistics
import time
from typing import Any

import uvloop

from benchmarks.approvals import TENANT, drained, new_request, ok, running
from ntf.access.permissions import Caller
from ntf.approvals.chains import Chain, Lines
from ntf.approvals.setup.registering import put_request_type
from ntf.approvals.setup.request_types import RequestTypeInput
from ntf.approvals.setup.versions import apply_chain
from ntf.directory.tables import departments

GROUPS, LINES, ROUNDS = 50, 200, 15
BUDGET = {
    "per": "centre",
    "condition": "group.amount > 100",
    "resolver": "DEPARTMENT_HEAD",
    "resolver_args": {"department": "group.key"},
}


def new_claim() -> dict[str, Any]:
    items = [
        {"id": f"line-{n}", "centre": f"c{n % GROUPS}", "amount": 100.25 + n} for n in range(LINES)
    ]
    return new_request() | {
        "request_type": "expense",
        "requester": "p999",
        "context": {"items": items},
    }


async def main() -> None:
    async with running() as (ntf, journeys):
        async with ntf.runtime.db.tenant(TENANT) as tx:
            heads = [{"key": f"c{n}", "head_id": f"p{n}"} for n in range(GROUPS)]
            await tx.execute(departments.insert(), heads)
            operator = Caller.operator(TENANT)
            lines = Lines(field="items", id="id", amount="amount")
            await put_request_type(tx, operator, "expense", RequestTypeInput(lines=lines))
            await apply_chain(tx, operator, "expense", Chain.parse({"steps": [BUDGET]}))

        took: dict[int, list[float]] = {1: [], GROUPS: []}
        for make in [new_request, new_claim] * ROUNDS:
            body, began = make(), time.perf_counter()
            answer = await journeys.post("module", "/instances", body)
            seconds = time.perf_counter() - began
            took[len(ok(answer)["tasks"])].append(seconds)
            await drained(ntf)
        plain, claim = (statistics.median(each) * 1000 for each in took.values())
        print(f"A plain start: {plain:.1f} ms at p50")
        print(f"{LINES} lines in {GROUPS} groups: {claim:.1f} ms ({claim / plain:.1f} times that)")


if __name__ == "__main__":
    uvloop.run(main())
