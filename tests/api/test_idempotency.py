import asyncio
from datetime import timedelta

import pytest
import sqlalchemy as sa

from ntf.access.retention import prune_access
from ntf.access.tables import stored_answers, tokens
from ntf.db import migrate

KEY = {"Idempotency-Key": "first"}
EVE = {"person": "eve"}


@pytest.fixture
async def host(idle_org):
    return await idle_org.service("host", ["identity"])


async def issued(org):
    async with org.tx() as tx:
        return len(await tx.all(sa.select(tokens).where(tokens.c.person_id == "eve")))


async def test_repeats_that_race_get_one_answer_and_do_the_work_once(idle_org, host):
    answers = await asyncio.gather(
        *(host.post("/tokens", json=EVE, headers=KEY) for _ in range(30))
    )
    assert {(answer.status_code, answer.text) for answer in answers} == {(201, answers[0].text)}
    assert sum("Idempotent-Replayed" in answer.headers for answer in answers) == 29
    assert await issued(idle_org) == 1


async def test_a_key_cannot_be_used_for_another_call(host):
    await host.post("/tokens", json=EVE, headers=KEY)
    for path, body in (("/tokens", {"person": "max"}), ("/events", EVE)):
        reused = await host.post(path, json=body, headers=KEY)
        assert (reused.status_code, reused.json()["code"]) == (409, "idempotency_key_reused")


async def test_an_answer_is_shown_to_no_other_caller_and_is_encrypted(idle_org, host):
    token = (await host.post("/tokens", json=EVE, headers=KEY)).json()["token"]
    other, weaker = await idle_org.service("other", ["identity"]), await idle_org.service("host")
    assert (await other.post("/tokens", json=EVE, headers=KEY)).json()["token"] != token
    assert (await weaker.post("/tokens", json=EVE, headers=KEY)).status_code == 403
    async with idle_org.tx() as tx:
        rows = await tx.all(sa.select(stored_answers))
    assert len(rows) == 2
    assert token not in str([tuple(row) for row in rows])


async def test_a_refusal_leaves_the_key_free(host):
    assert (await host.post("/tokens", json={"person": "x"}, headers=KEY)).status_code == 422
    assert (await host.post("/tokens", json=EVE, headers=KEY)).status_code == 201


@pytest.mark.parametrize("table", ["audit", "stored_answers"])
async def test_a_call_that_meets_an_outage_changes_nothing_and_can_be_repeated(
    idle_org, host, table
):
    def as_owner(statement):
        with migrate.as_owner(idle_org.runtime.config.database_owner_url) as owner:
            owner.exec_driver_sql(statement)

    as_owner(f"""
        CREATE FUNCTION outage() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN RAISE admin_shutdown; END';
        CREATE TRIGGER outage BEFORE INSERT ON ntf.{table} EXECUTE FUNCTION outage()
    """)
    try:
        assert (await host.post("/tokens", json=EVE, headers=KEY)).status_code == 503
    finally:
        as_owner("DROP FUNCTION outage CASCADE")
    assert (await host.post("/tokens", json=EVE, headers=KEY)).status_code == 201
    assert await issued(idle_org) == 1


async def test_an_answer_is_kept_for_a_day(idle_org, host):
    await host.post("/tokens", json=EVE, headers=KEY)
    for hours, tokens_issued in ((23, 1), (25, 2)):
        async with idle_org.tx() as tx:
            then = tx.now - timedelta(hours=hours)
            await tx.execute(stored_answers.update().values(created_at=then))
        await prune_access(idle_org.runtime, idle_org.tenant)
        await host.post("/tokens", json=EVE, headers=KEY)
        assert await issued(idle_org) == tokens_issued
