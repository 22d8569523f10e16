"""NTF behind PgBouncer in transaction mode."""

import asyncio

import psycopg
import pytest
import sqlalchemy as sa
from psycopg.conninfo import make_conninfo

import worker
from api.app import create_app
from ntf import temporal
from ntf.config import Config
from ntf.db import migrate
from ntf.directory.tables import people
from ntf.observability.doctor import examine
from ntf.runtime import open_runtime
from tests.support.desk import HR, MANAGER, Desk, ok
from tests.support.installation import new_installation
from tests.support.org import Org
from tests.support.waiting import eventually

SESSION = """
    SELECT current_user, current_setting('timezone'), current_setting('jit'),
        current_setting('statement_timeout'), coalesce(current_setting('ntf.tenant', true), '')
"""
LEFT_BEHIND = """
    SELECT name FROM pg_prepared_statements UNION ALL SELECT pg_listening_channels()
    UNION ALL SELECT locktype FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'advisory'
"""


async def test_requests_go_from_an_empty_database_to_their_end(stack, pgbouncer):
    direct = await new_installation(stack)
    owner_url = pgbouncer.pooled(direct["NTF_DATABASE_OWNER_URL"])
    await asyncio.to_thread(migrate.upgrade, owner_url)
    config = Config(
        database_url=pgbouncer.pooled(direct["NTF_DATABASE_URL"]),
        database_listen_url=direct["NTF_DATABASE_URL"],
        secret=direct["NTF_SECRET"],
    )
    assert migrate.is_current(config.database_url)
    client = await temporal.connect(direct["TEMPORAL_ADDRESS"], direct["TEMPORAL_NAMESPACE"])
    async with open_runtime(config, client) as runtime, worker.running(runtime):
        desk = await Desk.open(await Org.create(runtime, create_app(runtime)))
        await desk.chain(MANAGER, HR)
        await desk.register()
        async with desk.module_running() as calls:
            leaves = await asyncio.gather(*(desk.start() for _ in range(6)))
            ok(await desk.call("ada", "PUT", "/people/eve", {"manager_id": "pia"}))

            async def all_moved():
                return len(await desk.inbox("pia")) == len(leaves)

            async def all_told():
                notices = ok(await desk.call("eve", "GET", "/notifications"))["items"]
                return len(calls) == len(leaves) <= len(notices)

            await eventually(all_moved)
            for person in ("pia", "hana"):
                await asyncio.gather(*(desk.decide(person, leave) for leave in leaves))
            await eventually(all_told)

    assert {name for name, _ in calls} == {"on_approved"}
    for url in (config.database_url, owner_url):
        with psycopg.connect(url, autocommit=True, prepare_threshold=None) as next_client:
            assert [next_client.execute(LEFT_BEHIND).fetchall() for _ in range(12)] == [[]] * 12


@pytest.mark.parametrize("url", ["database_url", "database_owner_url"])
async def test_tenants_that_share_sessions_see_only_their_own_rows(
    pgbouncer, idle_runtime, org_with, url
):
    pooled = pgbouncer.pooled(getattr(idle_runtime.config, url))
    with psycopg.connect(pooled) as before:
        untouched = before.execute(SESSION).fetchone()
    orgs = [await org_with(database_url=pooled) for _ in range(2)]

    async def look(org):
        async with org.tx() as tx:
            assert await tx.one(sa.text(SESSION)) == (
                "ntf_service", "UTC", "off", "5min", org.tenant,
            )  # fmt: skip
            assert set(await tx.scalars(sa.select(people.c.tenant))) == {org.tenant}
        async with org.runtime.db.unscoped() as connection:
            assert await connection.scalar(sa.select(sa.func.count()).select_from(people)) == 0

    for _ in range(8):
        await asyncio.gather(*map(look, orgs * 3))
    with pytest.raises(sa.exc.ProgrammingError, match="row-level security"):
        async with orgs[0].tx() as tx:
            await tx.execute(people.insert(), {"tenant": orgs[1].tenant, "id": "x", "name": "X"})
    with psycopg.connect(pooled) as after:
        assert after.execute(SESSION).fetchone() == untouched


async def test_doctor_fails_until_listen_has_a_direct_address(
    stack, pgbouncer, idle_runtime, org_with
):
    direct = idle_runtime.config.database_url

    async def verdict(listen_url):
        org = await org_with(database_url=pgbouncer.pooled(direct), database_listen_url=listen_url)
        found = {finding.subject: finding for finding in await examine(org.runtime)}
        assert found["Tenant isolation"].verdict == "ok"
        return found["LISTEN"]

    closed = make_conninfo(direct, port=stack.ports.reserve())
    unset, wrong, right = await asyncio.gather(*map(verdict, (None, closed, direct)))

    assert (unset.verdict, wrong.verdict, right.verdict) == ("FAIL", "FAIL", "ok")
    assert "Set NTF_DATABASE_LISTEN_URL" in unset.detail
    assert "Connection refused" in wrong.detail


async def test_a_direct_connection_still_prepares_statements(idle_org):
    async with idle_org.tx() as tx:
        for _ in range(7):
            prepared = await tx.scalar(sa.text("SELECT count(*) FROM pg_prepared_statements"))
    assert prepared
