"""The bytes that a request leaves in each table, and whether pruning keeps up with a large tenant.

The first part takes real requests through the engine and the relay. The second copies their
notices, deliveries, notice requests and events for day after day, and prunes as each day ends.

python -m benchmarks.storage [REAL_REQUESTS] [REQUESTS_A_DAY] [DAYS]
"""

import asyncio
import os
import secrets
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any
from unittest.mock import patch

import psycopg
import sqlalchemy as sa

from activities.relay import DELIVERY_CONSUMERS
from benchmarks.approvals import APPROVERS, TENANT, new_request, set_up
from benchmarks.installation import Installation, installed
from ntf.approvals.commands import Command, Start
from ntf.approvals.writing.engine import Engine
from ntf.db import Tx
from ntf.db.base import metadata, tenants
from ntf.notices import retention as notices
from ntf.outbox import retention as outbox
from ntf.outbox.entries import EVENT
from ntf.outbox.relay import Relay

KEPT_DAYS = 1
PRUNED = ("notices", "deliveries", "notice_requests", "outbox")
# An expense claim of five lines, about 600 bytes as JSON.
CONTEXT = {
    "days": 7,
    "purpose": "Visit to the Pune plant for the quarterly safety audit",
    "items": [
        {"id": f"line-{n}", "item": f"Taxi to the plant, day {n}", "amount": 1450, "kind": "travel"}
        | {"date": f"2026-03-0{n}"}
        for n in range(1, 6)
    ],
}

Owner = psycopg.Connection[Any]

_SIZES = """
    SELECT relname, pg_total_relation_size(oid) FROM pg_class
    WHERE relnamespace = 'ntf'::regnamespace AND relkind = 'r'
"""
_TOUCHED = sa.text("""
    SELECT sum(pg_stat_get_xact_tuples_fetched(oid) + CASE relkind
            WHEN 'r' THEN pg_stat_get_xact_tuples_returned(oid) ELSE 0 END),
        sum(pg_stat_get_xact_tuples_deleted(oid) + pg_stat_get_xact_tuples_updated(oid))
    FROM pg_class WHERE relnamespace = 'ntf'::regnamespace
""")
# A copy's ids begin with its number, so that they sort by time and still refer to each other.
_COPY_OF = """
    CREATE FUNCTION pg_temp.copy_of(id uuid, n int) RETURNS uuid LANGUAGE sql IMMUTABLE
    RETURN overlay(id::text PLACING lpad(to_hex(n), 8, '0') FROM 1)::uuid
"""
_COPIED = {
    "id": "pg_temp.copy_of(id, n)",
    "request_id": "pg_temp.copy_of(request_id, n)",
    "notice_id": "pg_temp.copy_of(notice_id, n)",
    "notice_ids": "ARRAY(SELECT pg_temp.copy_of(one, n) FROM unnest(notice_ids) one)",
    "repeat_key": "pg_temp.copy_of(repeat_key::uuid, n)::text",
    **dict.fromkeys(("created_at", "available_at", "expires_at", "settles_at"), "%(day)s"),
}


@dataclass
class Transactions:
    seconds: list[float] = field(default_factory=list)
    rows_read: list[int] = field(default_factory=list)
    rows_pruned: list[int] = field(default_factory=list)


def command_id() -> str:
    """As long as those that the API makes of an Idempotency-Key."""
    return secrets.token_hex(32)


async def approve(ntf: Installation) -> None:
    """With no workflow, since what Temporal stores is not counted."""
    start = Start.parse(new_request() | {"context": CONTEXT})
    async with ntf.runtime.db.tenant(TENANT) as tx:
        assert (await Engine(tx, "leave", start.subject).start(start, command_id())).created
    for actor in APPROVERS:
        await relay(ntf)  # A task that has closed gets no notice.
        command = Command.parse({"command": "approve", "actor": actor, "command_id": command_id()})
        async with ntf.runtime.db.tenant(TENANT) as tx:
            assert not (await Engine(tx, "leave", start.subject).act(command)).refusal


async def relay(ntf: Installation) -> None:
    while await Relay(ntf.runtime, DELIVERY_CONSUMERS).relay_batch(TENANT, EVENT):
        pass


async def prune(ntf: Installation, now: datetime) -> Transactions:
    """Notes each transaction, by PostgreSQL's own counts of rows."""
    noted, begin = Transactions(), ntf.runtime.db.tenant

    @asynccontextmanager
    async def counting(tenant: str) -> AsyncIterator[Tx]:
        began = time.perf_counter()
        async with begin(tenant) as tx:
            before = await tx.one(_TOUCHED)
            yield tx
            after = await tx.one(_TOUCHED)
        noted.seconds.append(time.perf_counter() - began)
        noted.rows_read.append(int(after[0] - before[0]))
        noted.rows_pruned.append(int(after[1] - before[1]))

    with patch.object(ntf.runtime.db, "tenant", counting):
        for tables in (notices, outbox):
            await tables.prune(ntf.runtime, TENANT, now)
    return noted


def sizes(owner: Owner) -> dict[str, int]:
    return dict(owner.execute(_SIZES).fetchall())


def packed_sizes(owner: Owner) -> dict[str, int]:
    owner.execute(f"VACUUM FULL {', '.join(f'ntf.{table}' for table in sizes(owner))}")
    return sizes(owner)


async def bytes_for_each_request(ntf: Installation, owner: Owner, requests: int) -> None:
    """The first request is left out, and with it the first page of each table and index."""
    await approve(ntf)
    await relay(ntf)
    empty = packed_sizes(owner)
    for _ in range(requests - 1):
        await approve(ntf)
    await relay(ntf)
    for table in PRUNED:
        owner.execute(f"CREATE TEMP TABLE sample_{table} AS TABLE ntf.{table}")
    stages = {"At first": packed_sizes(owner)}
    for title, days in (("Day 2", 2), ("Day 181", 181)):
        await prune(ntf, datetime.now(UTC) + timedelta(days=days))
        stages[title] = packed_sizes(owner)
    each = {
        table: [max(stage[table] - size, 0) // (requests - 1) for stage in stages.values()]
        for table, size in sorted(empty.items())
    }
    each["all"] = [sum(column) for column in zip(*each.values(), strict=True)]
    for name, figures in ({"Bytes, with indexes": list(stages)} | each).items():
        if any(figures):
            print(f"{name:20}", *(f"{figure:>9}" for figure in figures))


def add_copies(owner: Owner, first: int, count: int, day: datetime) -> int:
    made = 0
    for table in PRUNED:
        names = metadata.tables[f"ntf.{table}"].c.keys()
        copy = f"""
            INSERT INTO ntf.{table} ({", ".join(names)})
            SELECT {", ".join(_COPIED.get(name, name) for name in names)}
            FROM generate_series({first}, {first + count - 1}) n, sample_{table} ORDER BY n
        """
        made += owner.execute(copy, {"day": day}).rowcount
    return made


async def keeping_up(ntf: Installation, owner: Owner, copies: int, days: int) -> None:
    async with ntf.runtime.db.tenant(TENANT) as tx:
        await tx.execute(tenants.update(), {"settings": {"retention.days": KEPT_DAYS}})
    owner.execute(_COPY_OF)
    owner.execute("SET session_replication_role = replica")  # No relay needs waking.
    tables = ", ".join(f"ntf.{table}" for table in PRUNED)
    for number in range(days):
        day = datetime.now(UTC) + timedelta(days=number)
        made = add_copies(owner, number * copies, copies, day)
        owner.execute(f"ANALYZE {tables}")
        noted = await prune(ntf, day + timedelta(hours=1))
        owner.execute(f"VACUUM {tables}")
        pruned, seconds = sum(noted.rows_pruned), sum(noted.seconds)
        print(
            f"Day {number + 1}: {made:,} rows made, {pruned:,} pruned in {seconds:.1f} s "
            f"({pruned / seconds:,.0f} a second). Most in one transaction: "
            f"{max(noted.rows_read):,} read, {max(noted.rows_pruned):,} locked, "
            f"{max(noted.seconds) * 1000:.0f} ms. "
            f"{sum(sizes(owner)[table] for table in PRUNED) / 1e6:.0f} MB. "
            f"Load {os.getloadavg()[0]:.1f}",
            flush=True,
        )


async def main(requests: int = 250, a_day: int = 10_000, days: int = 6) -> None:
    async with installed() as ntf:
        await set_up(ntf)
        with psycopg.connect(ntf.stack.owner_url, autocommit=True) as owner:
            await bytes_for_each_request(ntf, owner, requests)
            print(f"{a_day:,} requests a day, with retention.days at {KEPT_DAYS}")
            await keeping_up(ntf, owner, a_day // requests, days)


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
