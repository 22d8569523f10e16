import asyncio
import re
from datetime import date, timedelta

import pytest
import sqlalchemy as sa
from temporalio.service import RPCError

from ntf.approvals.delegations.operations import revoke_those_of_leavers
from ntf.db import migrate
from ntf.erasure.rules import Leaver
from ntf.outbox.tables import outbox
from tests.support import notices
from tests.support.desk import HR, MANAGER, Desk, holders, named, ok
from tests.support.policies import by_limit
from tests.support.waiting import eventually

# Everything personal is marked, so that a search for the marks finds whatever is left.
ZED = {
    "name": "Zebulon Quixote",
    "email": "quixote@example.com",
    "phone": "+919812345678",
    "manager_id": "dana",
    "department": "eng",
    "roles": [{"role": "hr_admin"}],
}
MARKS = re.compile(
    r"zed-7|zebulon|quixote|9812345678|9812\.34\b|7654\.32\b|PRIVATE-\w+", re.IGNORECASE
)


def traces(org):
    """The marks in each table of the schema, whichever feature made it."""
    with migrate.as_owner(org.runtime.config.database_owner_url) as owner:
        found = {}
        tables = "SELECT table_name FROM information_schema.columns WHERE column_name = 'tenant'"
        for table in owner.scalars(sa.text(f"{tables} AND table_schema = 'ntf'")).all():
            rows = sa.text(f"SELECT to_jsonb(t)::text FROM ntf.{table} t WHERE tenant = :tenant")
            found[table] = list(filter(MARKS.search, owner.scalars(rows, {"tenant": org.tenant})))
        return {table: rows for table, rows in found.items() if rows}


async def relayed(org):
    async def probe():
        async with org.tx() as tx:
            due = (outbox.c.status == "PENDING") & (outbox.c.available_at <= tx.now)
            return not await tx.first(sa.select(outbox.c.id).where(due))

    await eventually(probe)


async def gone(handle):
    try:
        await handle.describe()
    except RPCError as error:
        return error.status.name == "NOT_FOUND"
    return False


@pytest.fixture
async def desk(org):
    desk = await Desk.open(org)
    ok(await desk.call("omar", "PUT", "/people/zed-7", ZED))
    return desk


async def leave(desk):
    ok(await desk.call("omar", "PUT", "/people/zed-7", {"status": "INACTIVE"}))
    return await desk.call("omar", "POST", "/people/zed-7/erase")


async def test_no_table_holds_a_trace_of_an_erased_person_and_decisions_stay(org, desk, receiver):
    hook = {"url": receiver.url, "event_types": ["*"]}
    ok(await desk.call("omar", "POST", "/webhooks", hook))
    for path, body in {
        "/people/eve": {"manager_id": "zed-7"},
        "/departments/eng": {"head_id": "zed-7"},
        "/projects/apollo": {"manager_id": "zed-7"},
        "/preferences": {"digest": "DAILY"},
        "/workflows/device": {"steps": [named("zed-7")]},
    }.items():
        ok(await desk.call("zed-7", "PUT", path, body))
    start = date.fromisoformat(str((await desk.start())["created_at"])[:10]) + timedelta(days=9)
    away = {"delegate": "pia", "starts_on": str(start), "ends_on": str(start)}
    ok(await desk.call("zed-7", "POST", "/delegations", away))

    await desk.chain(MANAGER, HR | {"condition": "days > 5"})
    about = {"title": "PRIVATE-title", "context": {"days": 1, "why": "PRIVATE-context"}}
    own = await desk.start("zed-7", subject='it\'s "é" \\ 1', **about)
    await desk.decide("dana", own, "reject", "PRIVATE-verdict")
    await desk.module.post("/instances", json=desk.body("zed-7", context={"why": "PRIVATE-try"}))
    eves = await desk.start(context={"days": 9})
    task = (await desk.decide("zed-7", eves, comment="PRIVATE-comment"))["tasks"][0]["id"]
    await desk.call("zed-7", "POST", f"/tasks/{task}/approve", headers={"Idempotency-Key": "k"})
    event = {"id": "1", "type": "pay.raised", "data": {"who": "zed-7", "to": "PRIVATE-pay"}}
    ok(await desk.module.post("/events", json=event))
    payroll = notices.Desk(org, desk.module)
    await payroll.declare()
    await payroll.submit(["zed-7"], data={"month": "PRIVATE-slip"})
    await payroll.submit(["zed-7", "eve"])
    await relayed(org)
    # Only now, so that no push is ever attempted.
    ok(await desk.call("zed-7", "POST", "/devices", {"token": "ExponentPushToken[PRIVATE-phone]"}))
    assert {"instances", "timeline", "notices", "deliveries", "audit"} <= traces(org).keys()

    pseudonym = ok(await leave(desk))["pseudonym"]

    assert traces(org) == {}
    await eventually(lambda: gone(desk.workflow(own)))
    after = await desk.get(eves)
    approvals = [(e["actor"], e["comment"]) for e in after["timeline"] if e["kind"] == "APPROVED"]
    assert (approvals, after["context"]) == ([(pseudonym, None)], {"days": 9})
    assert (await desk.get(own))["status"] == "REJECTED"
    assert "Payslip for May" in await payroll.titles("eve")

    assert (await desk.decide("hana", eves))["status"] == "APPROVED"
    assert holders(await desk.start()) == ["dana"]
    await relayed(org)
    assert traces(org) == {}


async def test_adding_being_added_and_watching_leave_no_trace(org, desk):
    await desk.chain(named("zed-7", "max", mode="ALL", can_add=True), key="device")
    await desk.chain(MANAGER | {"can_add": True})
    adding, added = await desk.start("eve", "device"), await desk.start()
    for request, actor, person, when, comment in (
        (adding, "zed-7", "fay", "AFTER", "PRIVATE-doubt"),
        (added, "max", "zed-7", "BEFORE", "A doubt"),
    ):
        task = next(task for task in request["tasks"] if task["assignee"] == actor)
        body = {"person": person, "when": when, "comment": comment}
        ok(await desk.call(actor, "POST", f"/tasks/{task['id']}/add-approver", body))
        ok(
            await desk.call(
                actor, "POST", f"/instances/{request['id']}/watchers", {"person": person}
            )
        )

    ok(await leave(desk))

    await desk.until(added, lambda now: holders(now) == ["max"])
    assert (await desk.decide("max", added))["status"] == "APPROVED"
    await desk.decide("max", adding)
    assert (await desk.decide("fay", adding))["status"] == "APPROVED"
    await relayed(org)
    assert traces(org) == {}


async def test_attributes_lines_and_groups_go_and_the_request_still_reads(org, desk):
    for path, body in {
        "/person-fields/grade": {"type": "TEXT"},
        "/person-fields/partner": {"type": "PERSON"},
        "/people/zed-7": {"attributes": {"grade": "PRIVATE-grade"}, "location": "PRIVATE-town"},
        "/people/dana": {"attributes": {"grade": "VP", "partner": "zed-7"}},
        "/people/pia": {"attributes": {"grade": "zed-7"}},
    }.items():
        ok(await desk.call("omar", "PUT", path, body))
    await desk.register(
        "expense", lines={"field": "lines", "id": "id", "amount": "amount", "adjustable": True}
    )
    per_centre = named("dana", per="centre", keep_approval={"ignore": ["note"]})
    graded = MANAGER | {"condition": 'requester.attributes.grade == "IC"'}
    await desk.chain(by_limit(), per_centre, graded, HR | {"can_adjust": True}, key="expense")
    line = {"id": "PRIVATE-line", "centre": "PRIVATE-centre", "amount": 9812.34}
    context = {"lines": [line], "total": 9812.34}
    ok(
        await desk.call(
            "omar",
            "PUT",
            "/people/hana",
            {"roles": [{"role": "hr_manager", "location": "PRIVATE-town"}]},
        )
    )
    own = await desk.start("zed-7", "expense", context=context)
    await desk.decide("dana", own)
    await desk.decide("dana", own)
    edit = {"context": context | {"note": "x"}, "actor": "zed-7"}
    ok(await desk.module.post(f"/instances/{own['id']}/edit", json=edit))
    await desk.decide("dana", own)
    (task,) = await desk.inbox("hana")
    async with desk.module_running():
        for amount in (99_999, 7654.32):
            cut = {"lines": [{"id": line["id"], "amount": amount}], "comment": "Less"}
            key = {"Idempotency-Key": str(amount)}
            await desk.call("hana", "POST", f"/tasks/{task['id']}/approve", cut, headers=key)
        await desk.workflow(own).result()
    await relayed(org)
    before = await desk.get(own)
    assert before["approved_amount"] == 7654.32

    pseudonym = ok(await leave(desk))["pseudonym"]

    # Other people's own grants and text stay, with the audit of them.
    left = traces(org)
    assert left.keys() == {"grants", "person_attributes", "audit"}
    assert all('"hana"' in row or '"pia"' in row for rows in left.values() for row in rows)
    after = await desk.get(own)
    assert [e["kind"] for e in after["timeline"]] == [e["kind"] for e in before["timeline"]]
    assert (after["status"], after["approved_amount"]) == ("APPROVED", None)
    assert "Holder of hr_manager at …" in [entry["reason"] for entry in after["timeline"]]
    dana = ok(await desk.call("omar", "GET", "/people/dana"))
    assert dana["attributes"] == {"grade": "VP", "partner": pseudonym}


async def test_a_delegation_that_is_ended_during_the_erasure_leaves_no_trace(idle_org):
    desk = await Desk.open(idle_org)
    ok(await desk.call("omar", "PUT", "/people/zed-7", ZED))
    waiters = sa.text("SELECT count(*) FROM pg_locks WHERE NOT granted")
    async with idle_org.tx() as tx:
        day = str(tx.now.date() + timedelta(days=9))
    away = {"delegate": "pia", "starts_on": day, "ends_on": day}
    ok(await desk.call("zed-7", "POST", "/delegations", away))
    ok(await desk.call("omar", "PUT", "/people/zed-7", {"status": "INACTIVE"}))
    async with idle_org.tx() as ending:
        await revoke_those_of_leavers(ending)
        erasing = asyncio.create_task(desk.call("omar", "POST", "/people/zed-7/erase"))
        await eventually(lambda: ending.scalar(waiters))
    ok(await erasing)
    assert traces(idle_org) == {}


async def test_only_a_leaver_with_no_unfinished_request_is_erased(desk):
    active = await desk.call("omar", "POST", "/people/zed-7/erase")
    assert (active.status_code, active.json()["code"]) == (409, "not_inactive")
    waiting = await desk.start("zed-7")
    assert (await leave(desk)).json()["instance_ids"] == [waiting["id"]]
    ok(await desk.call("ada", "POST", f"/instances/{waiting['id']}/withdraw", {}))
    ok(await leave(desk))
    assert (await desk.call("omar", "GET", "/people/zed-7")).status_code == 404


async def test_a_claim_that_is_grouped_by_the_erased_person_goes_on(org, desk):
    await desk.register("expense", lines={"field": "lines", "amount": "amount"})
    owners = {"per": "owner", "resolver": "EXPRESSION", "resolver_args": {"people": "group.key"}}
    await desk.chain(owners, key="expense")
    lines = [{"owner": owner, "amount": 5} for owner in ("zed-7", "pia")]
    claim = await desk.start("eve", "expense", context={"lines": lines})

    pseudonym = ok(await leave(desk))["pseudonym"]

    await desk.decide("pia", claim)
    assert {task["group"]["key"] for task in (await desk.get(claim))["tasks"]} == {pseudonym, "pia"}
    await desk.decide("hana", claim)
    assert (await desk.get(claim))["status"] == "APPROVED"


async def test_nobody_takes_over_the_entry_of_an_erased_person(desk):
    entry = f"/people/{ok(await leave(desk))['pseudonym']}"
    for change in ({"status": "ACTIVE"}, {"name": "Zed"}, {"email": "zed@example.com"}):
        refused = await desk.call("omar", "PUT", entry, change)
        assert (refused.status_code, refused.json()["code"]) == (403, "person_erased")
    assert ok(await desk.call("omar", "PUT", entry, {"manager_id": "max"}))["manager_id"] == "max"


def test_an_id_is_replaced_only_where_it_means_a_person():
    entry = {"actor": "1", "via": ["1", "11"], "subject": "1", "context": {"grade": "1"}}
    assert Leaver("1", "erased", ()).scrubbed(entry) == entry | {
        "actor": "erased",
        "via": ["erased", "11"],
    }
