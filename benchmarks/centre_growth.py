"""Whether a person's list and unread count slow down as the tenant's notices grow a hundredfold.

python -m benchmarks.centre_growth [NOTICES]
"""

import asyncio
import statistics
import sys
import time

import psycopg

from benchmarks.installation import installed
from ntf.access.permissions import Caller
from ntf.notices import centre
from ntf.notices.centre import NoticeFilter
from ntf.runtime import Runtime

READERS = 100
# One notice a second up to now, among a hundred people. Most are read; the oldest have expired.
_FILL = """
    WITH made AS (
        INSERT INTO ntf.notices (tenant, id, request_id, type, category, severity, recipient,
            title, body, created_at, expires_at, read_at)
        SELECT %(tenant)s, lpad(to_hex(n), 32, '0')::uuid, gen_random_uuid(), 'payroll.paid',
            'STATUS', 'INFO', 'p' || n %% %(readers)s, 'Payslip ' || n, repeat('Ready. ', 20),
            at, at + interval '2 hours', CASE WHEN n / %(readers)s %% 4 > 0 THEN at END
        FROM generate_series(1, %(count)s) n,
            LATERAL (SELECT now() - (%(count)s - n) * interval '1 second') made (at)
        RETURNING tenant, id, type, recipient, created_at
    )
    INSERT INTO ntf.deliveries (tenant, id, channel, type, notice_id, person_id, status,
        not_before, created_at, finished_at)
    SELECT tenant, id, 'IN_APP', type, id, recipient, 'SENT', created_at, created_at, created_at
    FROM made
"""


async def timed(runtime: Runtime, tenant: str, reader: int, filter: NoticeFilter) -> float:
    async with runtime.db.tenant(tenant) as tx:
        began = time.perf_counter()
        page = await centre.list_notices(tx, Caller(tenant, f"p{reader % READERS}"), filter)
        assert page.items and page.unread_count
        return (time.perf_counter() - began) * 1000


async def main(count: int = 1_000_000) -> None:
    sizes = {"small": 10_000, "large": count}
    async with installed() as ntf:
        for tenant, size in sizes.items():
            await ntf.add_tenant(tenant)
            with psycopg.connect(ntf.stack.owner_url, autocommit=True) as owner:
                owner.execute(_FILL, {"tenant": tenant, "count": size, "readers": READERS})
                owner.execute("ANALYZE")
        for label, filter in (("List", NoticeFilter()), ("Unread list", NoticeFilter(unread=True))):
            # In turn, so that whatever else the machine is doing falls on both alike.
            pairs = [[await timed(ntf.runtime, t, n, filter) for t in sizes] for n in range(400)]
            small, large = (statistics.quantiles(of, n=20)[-1] for of in zip(*pairs, strict=True))
            print(
                f"{label} with its count, p95: {small:.1f} ms with 10,000 notices, "
                f"{large:.1f} ms with {count:,} ({large / small:.2f} times)"
            )


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
