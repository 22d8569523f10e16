import asyncio
import inspect
import json
from decimal import Decimal
from functools import reduce

import psycopg
import pytest
import sqlalchemy as sa
from psycopg.rows import dict_row
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from ntf.errors import Invalid
from ntf.outbox.tables import outbox
from ntf_client import read_outcome, read_outcome_async, submit, submit_async
from tests.support.cli import ntf
from tests.support.desk import Desk, holders
from tests.support.org import Org
from tests.support.waiting import eventually

EVENT = {"id": "run-5", "type": "payroll.closed", "data": {"month": "May"}}
NOTICE = {"type": "payroll.unheard_of", "repeat_key": "may", "audience": {"people": ["eve"]}}
BODIES = {
    "approval": {"request_type": "claim", "subject": "c-1", "requester": "eve", "context": {}},
    "notification": NOTICE,
    "cancel": {"repeat_key": "may"},
    "event": EVENT,
}


async def entries(org):
    async with org.tx() as tx:
        return await tx.all(sa.select(outbox).where(outbox.c.service.is_not(None)))


def nested(levels):
    return reduce(lambda inner, _: {"a": inner}, range(levels), 1)


async def settled(result):
    return await result if inspect.isawaitable(result) else result


@pytest.mark.parametrize("kind", BODIES)
async def test_a_rollback_leaves_nothing_and_a_commit_leaves_one(idle_org, payroll, kind):
    lost = submit(payroll, idle_org.tenant, kind, BODIES[kind])
    payroll.rollback()
    assert await entries(idle_org) == []
    kept = submit(payroll, idle_org.tenant, kind, BODIES[kind])
    payroll.commit()
    assert [(row.id, row.service) for row in await entries(idle_org)] == [(kept, "payroll")]
    assert read_outcome(payroll, idle_org.tenant, kept).outcome == "PENDING"
    assert read_outcome(payroll, idle_org.tenant, lost) is None


def _engine(url):
    connect = {"creator": lambda: psycopg.connect(url)}
    return sa.create_engine("postgresql+psycopg://", poolclass=sa.NullPool, **connect)


def _async_engine(url):
    connect = {"async_creator": lambda: psycopg.AsyncConnection.connect(url)}
    return create_async_engine("postgresql+psycopg://", poolclass=sa.NullPool, **connect)


@pytest.mark.parametrize(
    ("connect", "send", "read"),
    [
        (lambda url: psycopg.connect(url, row_factory=dict_row), submit, read_outcome),
        (lambda url: _engine(url).connect(), submit, read_outcome),
        (lambda url: Session(_engine(url)), submit, read_outcome),
        (psycopg.AsyncConnection.connect, submit_async, read_outcome_async),
        (lambda url: _async_engine(url).connect(), submit_async, read_outcome_async),
        (lambda url: AsyncSession(_async_engine(url)), submit_async, read_outcome_async),
    ],
)
async def test_every_kind_of_connection_can_submit(idle_org, producer_url, connect, send, read):
    connection, tenant = await settled(connect(producer_url(idle_org))), idle_org.tenant
    body = EVENT | {"data": {"amount": Decimal("6000.50"), "note": ":a %s"}}
    id = await settled(send(connection, tenant, "event", body))
    await settled(connection.commit())
    assert (await settled(read(connection, tenant, id))).outcome == "PENDING"
    with pytest.raises(TypeError, match="async"):
        await settled((submit_async if send is submit else submit)(connection, tenant, "event", {}))
    await settled(connection.close())
    [entry] = await entries(idle_org)
    assert entry.body["data"] == {"amount": 6000.5, "note": ":a %s"}


async def test_an_event_is_unique_for_good_by_tenant_service_and_id(idle_org, payroll):
    first = submit(payroll, idle_org.tenant, "event", EVENT)
    payroll.commit()
    async with idle_org.tx() as tx:
        await tx.execute(outbox.delete())
    assert submit(payroll, idle_org.tenant, "event", EVENT) == first
    assert read_outcome(payroll, idle_org.tenant, first).outcome == "ACCEPTED"
    same, other = await idle_org.service("payroll"), await idle_org.service("leave")
    assert (await same.post("/events", json=EVENT)).json() == {"id": "run-5", "duplicate": True}
    racing = await asyncio.gather(*(other.post("/events", json=EVENT) for _ in range(5)))
    assert sorted(answer.json()["duplicate"] for answer in racing) == [False] + [True] * 4
    assert [row.service for row in await entries(idle_org)] == ["leave"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"type": "ntf.task.created"}, "prefix ntf."),
        ({"type": "Payroll Closed"}, "type:"),
        ({"id": 5}, "id:"),
        ({"data": []}, "data:"),
        ({"date": {}}, "key"),
        ({"data": nested(16)}, None),
        ({"data": nested(17)}, "16 levels"),
        ({"data": {"a": '" ' * 10_920}}, None),
        ({"data": {"a": '" ' * 10_920 + "x"}}, "32 KB"),
    ],
)
async def test_sql_and_http_accept_the_same_events(idle_org, payroll, change, cause):
    response = await (await idle_org.service()).post("/events", json=EVENT | change)
    if cause is None:
        assert response.status_code == 202
        assert submit(payroll, idle_org.tenant, "event", EVENT | change)
    else:
        assert (response.status_code, cause in response.json()["detail"]) == (422, True)
        with pytest.raises(psycopg.errors.InvalidParameterValue, match=cause):
            submit(payroll, idle_org.tenant, "event", EVENT | change)


@pytest.mark.parametrize(
    ("kind", "body", "cause"),
    [
        ("directory", "{}", "kind: must be"),
        ("approval", None, "must be a JSON object"),
        pytest.param("approval", json.dumps(nested(300)), "levels deep", id="deep"),
        ("approval", '{"context": {"days": 1e5000}}', "1e308"),
        pytest.param("notification", json.dumps({"a": "x" * 2**20}), "1 MiB", id="large"),
    ],
)
async def test_what_the_relay_could_not_read_is_refused(idle_org, payroll, kind, body, cause):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=cause):
        payroll.execute("SELECT ntf.submit(%s, %s, %s)", [idle_org.tenant, kind, body])


async def test_the_callers_tenant_setting_is_left_as_it_was(idle_org, payroll):
    payroll.execute("SET LOCAL ntf.tenant = 'mine'")
    submit(payroll, idle_org.tenant, "notification", NOTICE)
    assert payroll.execute("SHOW ntf.tenant").fetchone() == ("mine",)


async def test_a_producer_can_use_no_table_and_no_other_privileged_function(payroll):
    usable = payroll.execute("""
        SELECT relname FROM pg_class WHERE relnamespace = 'ntf'::regnamespace
            AND has_table_privilege(oid, 'SELECT, INSERT, UPDATE, DELETE')
        UNION SELECT proname FROM pg_proc WHERE pronamespace = 'ntf'::regnamespace
            AND prosecdef AND has_function_privilege(oid, 'EXECUTE')
    """)
    assert sorted(usable) == [("outcome",), ("submit",)]


async def test_a_role_submits_only_for_the_tenants_it_is_granted(idle_org, payroll):
    other, role = await Org.create(idle_org.runtime, idle_org.app), payroll.info.user
    payroll.autocommit = True
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="ntf db grant"):
        submit(payroll, other.tenant, "event", EVENT)
    options = ["--service", "wages", "--tenant", other.tenant]
    await ntf(other.runtime, "db", "grant", role, *options)
    await ntf(other.runtime, "db", "revoke", role, "--tenant", idle_org.tenant)
    with psycopg.connect(other.runtime.config.database_owner_url) as pooled:
        pooled.execute(f"SET ROLE {role}")
        submit(pooled, other.tenant, "event", EVENT)
    assert [row.service for row in await entries(other)] == ["wages"]
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        submit(payroll, idle_org.tenant, "event", EVENT)
    with pytest.raises(Invalid, match="no role 'absent'"):
        await ntf(other.runtime, "db", "grant", "absent", *options)


async def test_a_bad_notification_ends_with_its_reason(idle_org, payroll, producer_url):
    id = submit(payroll, idle_org.tenant, "notification", NOTICE)
    payroll.commit()
    await idle_org.drain()
    outcome = read_outcome(payroll, idle_org.tenant, id)
    assert (outcome.outcome, "unheard_of" in str(outcome.problems)) == ("INVALID", True)
    with psycopg.connect(producer_url(idle_org, "leave")) as another_service:
        assert read_outcome(another_service, idle_org.tenant, id) is None


async def test_a_submitted_approval_starts_or_says_why_it_did_not(org, producer_url):
    desk = await Desk.open(org)
    with psycopg.connect(producer_url(org), autocommit=True) as connection:

        async def outcome_of(body):
            id = submit(connection, org.tenant, "approval", body)

            async def probe():
                outcome = read_outcome(connection, org.tenant, id)
                return outcome.outcome != "PENDING" and outcome

            return await eventually(probe)

        started = await outcome_of(desk.body())
        refused = await outcome_of(desk.body(context={}))
    assert (started.outcome, started.status) == ("ACCEPTED", "RUNNING")
    assert holders(await desk.get({"id": started.instance_id})) == ["max"]
    assert (refused.outcome, "days" in refused.detail) == ("REFUSED", True)
