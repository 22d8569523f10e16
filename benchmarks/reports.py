"""How long each report takes over a year of requests, through the HTTP application.

python -m benchmarks.reports [INSTANCES]
"""

import asyncio
import secrets
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import psycopg

from api.app import create_app
from cli.dev.servers.mailpit import Mailpit
from cli.dev.servers.temporal import Temporal
from cli.dev.stack import Stack
from ntf.access import tokens
from ntf.config import Config
from ntf.db import migrate
from ntf.runtime import open_runtime
from ntf.tenants import NewTenant, create_tenant

REPORTS = ("turnaround", "ageing", "auto-approvals", "delivery-health", "webhooks")
# Their CSV has a row for each decision, and is streamed for as long as the period needs.
BY_DECISION = ("decisions", "exceptions")
LIMIT_SECONDS = 2

# Each request has a 1 KB record, two tasks, six timeline entries, four messages and a webhook.
# One in ten is open, and one in five has an automatic decision.
HISTORY = """
    SET ntf.tenant = 'acme';
    INSERT INTO ntf.people (id, name, department)
    SELECT 'p' || n, 'Person ' || n, 'd' || n % 200 FROM generate_series(0, 9999) n;

    CREATE TEMPORARY TABLE made AS
    SELECT n, gen_random_uuid() AS id, n % 10 = 0 AS open, random() * interval '4 days' AS wait,
        now() - interval '369 days' + n * interval '365 days' / {count} AS at
    FROM generate_series(1, {count}) n;

    INSERT INTO ntf.instances (id, request_type, subject, state, requester, initiator, version,
        status, stuck, handler_failed, needs_workflow, barred, concerns, created_at, closed_at)
    SELECT id, (ARRAY['leave', 'claim', 'overtime', 'device', 'timesheet'])[1 + n / 7 % 5], n,
        to_jsonb(repeat(md5(n::text), 32)), 'p' || n % 10000, 'p' || n % 10000, 1,
        CASE WHEN open THEN 'RUNNING' WHEN n % 23 = 0 THEN 'CANCELLED' ELSE 'APPROVED' END,
        n % 500 = 0, false, false, '{{}}', '{{}}', at, CASE WHEN NOT open THEN at + wait END
    FROM made;

    INSERT INTO ntf.tasks (id, instance_id, assignee, step, step_name, revision, status,
        escalation_level, created_at, closed_at, closed_by, decision)
    SELECT gen_random_uuid(), id, 'p' || n * step % 1499, step, 'Step', 1,
        CASE WHEN done THEN 'DONE' ELSE 'OPEN' END, 0, at + wait * (step - 1) / 2,
        CASE WHEN done THEN at + wait * step / 2 END,
        CASE WHEN done THEN 'p' || n * step % 1499 END, CASE WHEN done THEN 'approve' END
    FROM made, generate_series(1, 2) step, LATERAL (SELECT step = 1 OR NOT open AS done) state;

    INSERT INTO ntf.timeline (instance_id, seq, at, kind, revision, step, actor, via, auto, reason,
        context)
    SELECT id, seq, at,
        (ARRAY['STARTED', 'ASSIGNED', 'APPROVED', 'ASSIGNED', 'APPROVED', 'COMPLETED'])[seq], 1, 1,
        CASE WHEN seq IN (1, 3, 5) THEN 'p' || seq END, '{{}}',
        seq = 3 AND n % 5 = 1, 'Filed on behalf (FULL)',
        CASE seq WHEN 1 THEN jsonb_build_object('amount', n) END
    FROM made, generate_series(1, 6) seq ORDER BY n, seq;

    INSERT INTO ntf.deliveries (id, channel, type, endpoint_id, content, status, attempts,
        not_before, created_at, finished_at)
    SELECT gen_random_uuid(), channel, 'leave.approved',
        CASE channel WHEN 'WEBHOOK' THEN md5((n % 5)::text)::uuid END,
        to_jsonb(repeat(md5(n::text), 8)), CASE WHEN n % 50 = 0 THEN 'FAILED' ELSE 'SENT' END,
        1 + n % 3 / 2, at, at, at
    FROM made, unnest(ARRAY['IN_APP', 'IN_APP', 'EMAIL', 'EMAIL', 'WEBHOOK']) channel;
"""


async def seconds(client: httpx.AsyncClient, path: str) -> float:
    """The median of three."""
    taken = []
    for _ in range(3):
        began = time.perf_counter()
        (await client.get(path)).raise_for_status()
        taken.append(time.perf_counter() - began)
    return statistics.median(taken)


async def measure(stack: Stack, count: int) -> float:
    config = Config(database_url=stack.database_url, secret=secrets.token_hex(32))
    async with open_runtime(config) as runtime:
        await create_tenant(runtime.db, NewTenant(key="acme", timezone="Asia/Kolkata"))
        with psycopg.connect(stack.owner_url, autocommit=True) as connection:
            connection.execute(HISTORY.format(count=count).encode())
            # Otherwise PostgreSQL does both while the reports are being timed.
            connection.execute("VACUUM ANALYZE")
            connection.execute("CHECKPOINT")
        async with runtime.db.tenant("acme") as tx:
            key = await tokens.mint(tx, service="benchmark", roles=("org_owner",))
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(create_app(runtime)),
            base_url="http://127.0.0.1/v1/ntf/reports/",
            headers={"Authorization": f"Bearer {key}"},
        ) as client:
            print(f"{f'{count:,} requests':20}{'JSON':>8}{'CSV':>8}")
            slowest = 0.0
            week = f"&starts_on={datetime.now(UTC) - timedelta(days=11):%F}"  # The history's last.
            for name in (*REPORTS, *BY_DECISION):
                csv = f"{name}?format=csv{week if name in BY_DECISION else ''}"
                taken = [await seconds(client, path) for path in (name, csv)]
                print(f"{name:20}" + "".join(f"{value:6.2f} s" for value in taken))
                slowest = max(slowest, *taken)
            return slowest


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(Path(folder), without=(Temporal, Mailpit)) as stack,
    ):
        migrate.upgrade(stack.owner_url)
        slowest = asyncio.run(measure(stack, count))
    if slowest >= LIMIT_SECONDS:
        sys.exit(f"The slowest took {slowest:.2f} s, and the limit is {LIMIT_SECONDS} s.")


if __name__ == "__main__":
    main()
