"""A call that cannot be served ends, and what it began is never saved later."""

import asyncio
import json
import signal

import psycopg
import pytest
import sqlalchemy as sa

from ntf.db.admission import serving_call
from ntf.directory.tables import people
from ntf.errors import Unavailable
from tests.support.waiting import eventually

HOLD_EVE = sa.select(people.c.name).where(people.c.id == "eve").with_for_update()


async def name_of_eve(org):
    async with org.tx() as tx:
        return await tx.scalar(HOLD_EVE)


async def waiting_for_locks(org, count):
    async def probe():
        with psycopg.connect(org.runtime.config.database_owner_url) as owner:
            return owner.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount == count

    await eventually(probe)


async def test_a_call_that_waits_too_long_for_a_lock_gets_503(org_with, idle_runtime):
    org = await org_with(database_timeout_seconds=1)
    ada = await org.person("ada")
    async with org.tx() as holder:
        await holder.execute(HOLD_EVE)
        answer = await ada.put("/people/eve", json={"name": "Late"})
    assert (answer.status_code, answer.headers["Retry-After"]) == (503, "1")
    assert answer.json()["detail"] == "PostgreSQL is busy. Try again."
    assert await name_of_eve(org) == "Eve"


async def test_only_work_that_asks_may_outlast_a_calls_limit(idle_org):
    nap = sa.text("SELECT 1 FROM pg_sleep(0.3)")
    with serving_call(0.2):
        with pytest.raises(Unavailable):
            async with idle_org.tx() as tx:
                await tx.execute(nap)
        async with idle_org.tx() as tx:
            await tx.allow_slow_statements()
            assert await tx.scalar(nap) == 1


async def test_a_frozen_server_gets_503_and_saves_nothing_when_it_wakes(
    org_with, idle_runtime, pgbouncer
):
    url = pgbouncer.pooled(idle_runtime.config.database_url)
    org = await org_with(database_url=url, database_timeout_seconds=1)
    ada = await org.person("ada")
    pgbouncer.send_signal(signal.SIGSTOP)
    async with asyncio.timeout(30):
        put, ready = await asyncio.gather(
            ada.put("/people/eve", json={"name": "Late"}), ada.get("http://127.0.0.1/readyz")
        )
    pgbouncer.send_signal(signal.SIGCONT)

    assert put.status_code == 503
    assert "PostgreSQL" in ready.json()["unreachable"]
    assert await name_of_eve(org) == "Eve"


async def test_a_statement_ends_when_its_caller_has_gone(org_with):
    org = await org_with(database_timeout_seconds=600)
    token = (await org.person("ada")).headers["Authorization"]
    headers = [(b"authorization", token.encode()), (b"content-type", b"application/json")]
    scope = {"type": "http", "method": "PUT", "path": "/v1/ntf/people/eve", "query_string": b""}
    received, sent = asyncio.Queue(), asyncio.Queue()
    received.put_nowait({"type": "http.request", "body": json.dumps({"name": "Late"}).encode()})

    async with org.tx() as holder:
        await holder.execute(HOLD_EVE)
        call = asyncio.create_task(org.app(scope | {"headers": headers}, received.get, sent.put))
        await waiting_for_locks(org, 1)
        received.put_nowait({"type": "http.disconnect"})
        await waiting_for_locks(org, 0)
    await call

    assert sent.empty()
    assert await name_of_eve(org) == "Eve"
