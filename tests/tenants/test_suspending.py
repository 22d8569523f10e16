"""A suspended tenant stops, says so, and goes on from where it stood."""

import asyncio
import re
from datetime import datetime, timedelta

import httpx
import pytest
import sqlalchemy as sa
from temporalio.api.enums.v1 import EventType
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

from activities.upkeep import PRUNES, _visit
from ntf.db.base import tenants
from ntf.db.status import TenantStatus, even_if
from ntf.deliveries.starting import workflow_id
from ntf.deliveries.tables import deliveries
from ntf.errors import Conflict, Forbidden, NotFound, Unavailable
from ntf.observability.backlog import Backlog, measure_backlog
from ntf.tenants.suspension import resume, suspend
from ntf_client import Approvals, Refused
from tests.support.cli import ntf
from tests.support.desk import MANAGER, Desk, ok
from tests.support.waiting import eventually
from tests.support.webhooks import publish, subscribe
from workflows.approval import Approval

SUBMIT = """SELECT ntf.submit(%s, 'event', '{"id": "1", "type": "pay.run"}')"""


async def timer_set(handle):
    """Its last event starts a long timer, so it is neither polling nor retrying."""
    last = (await handle.fetch_history()).events[-1]
    timeout = last.timer_started_event_attributes.start_to_fire_timeout.ToTimedelta()
    return last.event_type == EventType.EVENT_TYPE_TIMER_STARTED and timeout == timedelta(days=1)


async def test_every_way_in_says_that_it_is_suspended_and_works_again_afterwards(desk):
    org, eve = desk.org, await desk.api("eve")
    token = eve.headers["Authorization"].split()[1]
    directory = await org.service("okta", ["directory"])
    transport = httpx.ASGITransport(org.app)
    browser = httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1")
    form = await browser.get(f"/console/sign-in?tenant={org.tenant}")
    csrf = dict(re.findall(r'name="(\w*csrf\w*)" value="([^"]+)"', form.text))
    await browser.post("/console/sign-in/token", data={"token": token, **csrf})

    async def answers():
        return [
            await eve.get("/tasks"),
            await desk.module.get("/instances"),
            await directory.get("http://127.0.0.1/scim/v2/Users"),
            await browser.get("/console/tasks"),
            await browser.get(f"/console/sign-in?tenant={org.tenant}", follow_redirects=True),
        ]

    await ntf(org.runtime, "tenant", "suspend", org.tenant)
    refused = await answers()
    assert [(r.status_code, "is suspended" in r.text) for r in refused] == [(403, True)] * 5
    assert refused[0].json()["code"] == "tenant_suspended"
    assert "Sign in to another organisation" in refused[3].text
    listed = await ntf(org.runtime, "tenant", "list", "--long")
    assert f"{org.tenant}\tSUSPENDED\t20" in listed.stdout
    assert org.tenant in (await ntf(org.runtime, "tenant", "list")).stdout.splitlines()
    assert "okta" in (await ntf(org.runtime, "token", "list", "--tenant", org.tenant)).stdout

    await ntf(org.runtime, "tenant", "resume", org.tenant)
    assert [answer.status_code for answer in await answers()] == [200] * 5


async def test_submissions_wait_and_cost_the_background_nothing(idle_org, payroll):
    db, key = idle_org.runtime.db, idle_org.tenant

    async def polled():
        async with db.unscoped() as connection:
            return key in (await connection.scalars(sa.text("SELECT * FROM ntf.outbox_due()")))

    await suspend(db, key)
    payroll.execute(SUBMIT, [key])
    payroll.commit()
    assert not await polled()
    assert await measure_backlog(db, key) == Backlog()
    assert not any((await _visit(idle_org.runtime, [key], PRUNES)).values())

    await resume(db, key)
    assert await polled()
    assert (await measure_backlog(db, key)).outbox_due == 2  # with the one that wakes workflows


async def test_the_first_release_is_kept_out_as_by_an_outage(idle_org):
    await suspend(idle_org.runtime.db, idle_org.tenant)
    with pytest.raises(Unavailable):
        async with idle_org.runtime.db.unscoped() as connection:
            await connection.execute(sa.select(sa.func.ntf.enter(idle_org.tenant)))


async def test_deadlines_move_once_by_the_time_suspended(desk):
    db, key = desk.org.runtime.db, desk.org.tenant
    ok(await desk.module.put("/request-types/leave", json={}))
    await desk.chain(MANAGER | {"escalate_after_hours": 10})
    instance = await desk.start()

    assert [await suspend(db, key), await suspend(db, key)] == [True, False]
    with even_if(TenantStatus.SUSPENDED):
        async with desk.org.tx() as tx:
            since = await tx.scalar(sa.select(tenants.c.suspended_at))
    assert sorted(await asyncio.gather(resume(db, key), resume(db, key))) == [False, True]

    log = ok(await desk.call("ada", "GET", "/audit?action=tenant.resumed"))["items"]
    [resumed] = [datetime.fromisoformat(entry["at"]) for entry in log]
    before, after = (
        datetime.fromisoformat(one["tasks"][0]["due_at"])
        for one in (instance, await desk.get(instance))
    )
    async with desk.org.tx() as tx:
        assert resumed - since <= after - before <= tx.now - since


async def test_signals_and_starts_wait_their_turn_while_updates_are_refused(org):
    desk, db = Desk(org, await org.service()), org.runtime.db
    await desk.register()
    await desk.chain(MANAGER, {"resolver": "DEPARTMENT_HEAD"})
    instance, late = await desk.start(), desk.body(tenant=org.tenant)
    handle, leave = desk.workflow(instance), Approvals(desk.temporal, org.tenant, "leave")

    async with desk.module_running() as calls:
        await suspend(db, org.tenant)
        await handle.signal("approve", {"actor": "max"})
        await handle.signal("approve", {"actor": "dana"})
        unawaited = await desk.temporal.start_workflow(
            "Approval", late, id=desk.workflow(late).id, task_queue="ntf"
        )
        for asked in (
            leave.withdraw(instance["subject"], actor="eve"),
            leave.start("refused", requester="eve"),
        ):
            with pytest.raises(Refused, match="is suspended"):
                await asked
        await eventually(lambda: timer_set(unawaited))
        assert ((await handle.query("status"))["status"], calls) == ("RUNNING", [])

        await resume(db, org.tenant)
        assert (await handle.result())["status"] == "APPROVED"
    assert [name for name, _ in calls] == ["on_approved"]

    async def subjects():
        found = {one["subject"] for one in ok(await desk.module.get("/instances"))["items"]}
        return late["subject"] in found and found

    assert await eventually(subjects) == {instance["subject"], late["subject"]}
    replayer = Replayer(workflows=[Approval], workflow_runner=UnsandboxedWorkflowRunner())
    await replayer.replay_workflow(await handle.fetch_history())


async def test_a_send_in_flight_is_recorded_and_its_retry_waits(org, receiver):
    db = org.runtime.db

    async def rows():
        with even_if(TenantStatus.SUSPENDED):
            async with org.tx() as tx:
                return await tx.all(sa.select(deliveries).filter_by(channel="WEBHOOK"))

    async def reached(**wanted):
        return [row for row in await rows() if wanted.items() <= row._asdict().items()]

    await subscribe(org, receiver.url)
    receiver.script = [500]
    receiver.open.clear()
    await publish(org)
    await eventually(lambda: asyncio.sleep(0, receiver.requests))
    await suspend(db, org.tenant)
    receiver.open.set()
    [failed] = await eventually(lambda: reached(status="PENDING", attempts=1))

    with even_if(TenantStatus.SUSPENDED):
        async with org.tx() as tx:
            await tx.execute(deliveries.update().values(not_before=tx.now))
        await org.drain("delivery")
    batch = org.runtime.temporal.get_workflow_handle(workflow_id(org.tenant, failed.batch))
    await eventually(lambda: timer_set(batch))
    assert len(receiver.requests) == 1

    await resume(db, org.tenant)
    await eventually(lambda: reached(status="SENT", attempts=2))
    assert len(receiver.requests) == 2


async def test_suspending_waits_for_a_transaction_that_is_open(idle_org):
    async with idle_org.tx():
        suspending = asyncio.create_task(suspend(idle_org.runtime.db, idle_org.tenant))
        done, _ = await asyncio.wait([suspending], timeout=0.2)
        assert not done
    assert await suspending


async def test_the_system_tenant_and_a_mistyped_key_are_refused(idle_runtime, tmp_path):
    for command, *rest in (["suspend"], ["delete", "--yes"], ["export", tmp_path / "x.zip"]):
        with pytest.raises(Forbidden, match="whole installation"):
            await ntf(idle_runtime, "tenant", command, "system", *rest)
        with pytest.raises(NotFound, match="no tenant 'acne'"):
            await ntf(idle_runtime, "tenant", command, "acne", *rest)
    assert list(tmp_path.iterdir()) == []


async def test_creating_if_missing_leaves_an_existing_tenant_as_it_is(idle_org):
    create = (idle_org.runtime, "tenant", "create", idle_org.tenant, "--name", "Other")
    with pytest.raises(Conflict):
        await ntf(*create)
    assert "Nothing was changed" in (await ntf(*create, "--if-missing")).stdout
    async with idle_org.tx() as tx:
        assert tx.tenant_name == "Acme"
