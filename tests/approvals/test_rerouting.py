"""The directory moves under requests that are waiting."""

import asyncio

import sqlalchemy as sa

from ntf.approvals.commands import Start
from ntf.approvals.rules.routing import router
from ntf.approvals.writing.engine import Engine
from ntf.outbox.tables import outbox
from tests.support.desk import Desk, holders, named, ok


async def change(desk, person, **fields):
    ok(await desk.call("ada", "PUT", f"/people/{person}", fields))


async def woken(org):
    async with org.tx() as tx:
        bodies = await tx.scalars(sa.select(outbox.c.body).where(outbox.c.kind == "signal"))
    return sorted(body["subject"] for body in bodies)


async def file(tx, requester):
    start = Start(request_type="device", subject=requester, requester=requester)
    await Engine(tx, "device", requester).start(start)


async def test_a_task_follows_a_new_manager_and_then_a_departure(desk):
    leave = await desk.start()
    await change(desk, "eve", manager_id="pia")
    await desk.until(leave, lambda found: holders(found) == ["pia"])
    await change(desk, "pia", status="INACTIVE")
    await desk.until(leave, lambda found: holders(found) == ["dana"])
    assert await desk.inbox("max") == []


async def test_a_blocked_request_resumes_when_the_role_is_granted(desk):
    await change(desk, "hana", roles=[])
    await change(desk, "hugo", roles=[])
    leave = await desk.start("cleo")
    assert (leave["status"], len(await desk.events("ntf.instance.blocked"))) == ("BLOCKED", 1)
    await change(desk, "hana", roles=[{"role": "hr_manager", "location": "Pune"}])
    resumed = await desk.until(leave, lambda found: found["status"] == "RUNNING")
    assert holders(resumed) == ["hana"]


async def test_a_named_approver_who_returns_gets_the_task_back(desk):
    await desk.chain(named("pia"))
    await change(desk, "pia", status="INACTIVE")
    leave = await desk.start()
    assert holders(leave) == ["hana", "hugo"]
    await change(desk, "pia", status="ACTIVE")
    await desk.until(leave, lambda found: holders(found) == ["pia"])


async def test_admins_assign_and_reassign_with_a_reason(desk):
    await desk.chain(named("eve", use_fallback=False))
    leave = await desk.start()
    path, body = f"/instances/{leave['id']}/assign", {"to": "pia", "comment": "Covers for HR"}
    assert (await desk.call("hana", "POST", path, body)).status_code == 403
    assert (await desk.call("ada", "POST", path, body | {"comment": " "})).status_code == 422
    [task] = ok(await desk.call("ada", "POST", path, body))["tasks"]
    moved = await desk.call("ada", "POST", f"/tasks/{task['id']}/reassign", body | {"to": "fay"})
    assert holders(ok(moved)) == ["fay"]


async def test_a_reorganisation_wakes_only_the_instances_that_it_moves(idle_org):
    desk = await Desk.open(idle_org)
    async with idle_org.tx() as tx:
        for requester in ("eve", "max", "pia", "fay", "finn"):
            await file(tx, requester)
    await change(desk, "max", manager_id="pia")
    await change(desk, "dana", manager_id="fay")
    await change(desk, "finn", location="Goa")
    await idle_org.drain("directory")
    assert await woken(idle_org) == ["max"]


async def test_a_step_that_opens_on_old_facts_is_still_moved(idle_org):
    desk = await Desk.open(idle_org)
    async with idle_org.tx() as tx:
        await file(tx, "eve")
        await change(desk, "eve", manager_id="pia")
        fan_out = asyncio.create_task(idle_org.drain("directory"))
        waiting = sa.text(
            "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
        )
        while not (fan_out.done() or await tx.scalar(waiting)):
            pass
    await fan_out
    assert await woken(idle_org) == ["eve"]


async def test_a_step_with_too_many_approvers_resumes_when_one_loses_the_role(
    idle_org, monkeypatch
):
    monkeypatch.setattr(router, "MAX_SEATS", 1)
    desk = await Desk.open(idle_org)
    async with idle_org.tx() as tx:
        await file(tx, "cleo")
    await idle_org.drain("directory")
    assert await woken(idle_org) == []
    await change(desk, "hugo", roles=[])
    await idle_org.drain("directory")
    assert await woken(idle_org) == ["cleo"]
