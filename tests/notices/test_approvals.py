"""What the engine's own events tell people. The engine runs here without its workflow."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from ntf.approvals.commands import Command, Start
from ntf.approvals.writing.engine import Engine
from ntf.notices.intake.subscriptions import shipped_subscriptions
from ntf.notices.planning import planner
from ntf.outbox.tables import outbox
from tests.support.desk import HR, MANAGER, named
from tests.support.desk import Desk as Approvals
from tests.support.notices import Desk, codes
from tests.support.waiting import eventually

EVENING = (datetime.now(UTC) + timedelta(days=1)).replace(hour=21, minute=30)


class Leave:
    def __init__(self, desk, approvals):
        self.desk = desk
        self.chain = approvals.chain

    async def run(self, step, now=None, relay=True):
        async with self.desk.org.tx(now) as tx:
            outcome = await step(Engine(tx, "leave", "LV-1"))
        if relay:
            await self.desk.relay(now)
        return outcome

    async def file(self, now=None, relay=True, **fields):
        given = {"requester": "eve", "context": {"days": 2}, "title": "Two days in May"} | fields
        start = Start(request_type="leave", subject="LV-1", **given)
        await self.run(lambda engine: engine.start(start), now, relay)

    async def act(self, actor, command, now=None, relay=True, **fields):
        given = Command(command=command, actor=actor, **fields)
        assert (await self.run(lambda engine: engine.act(given), now, relay)).refusal is None

    async def wait(self, until):
        await self.run(Engine.tick, until)


@pytest.fixture
async def leave(desk):
    return Leave(desk, await Approvals.open(desk.org))


async def newest(desk, person):
    return (await desk.centre(person))["items"][0]


async def test_a_running_worker_tells_the_approver_and_then_the_requester(org):
    approvals = await Approvals.open(org)
    desk = Desk(org, approvals.module)
    instance = await approvals.start()
    assert await eventually(lambda: desk.titles("max")) == ["Approval needed: Leave from Eve"]
    await approvals.decide("max", instance)
    assert await eventually(lambda: desk.titles("eve")) == ["Approved: Leave"]


async def test_the_wording_names_people_and_speaks_the_readers_language(desk, leave):
    await desk.change_person("eve", locale="hi_IN")
    await leave.file()
    asked = await newest(desk, "max")
    assert asked["body"].startswith("Eve asks for your approval: Two days in May. Please decide by")
    assert asked["link"].endswith(f"/console/tasks/{asked['task_id']}")
    assert (await desk.deliveries())[0].content["task_id"] == asked["task_id"]

    await leave.act("max", "reject", comment="Release week")

    told = await newest(desk, "eve")
    assert told["body"] == "आपका अनुरोध (Leave) Max द्वारा अस्वीकृत किया गया। टिप्पणी: Release week"


async def test_a_notice_withdraws_itself_when_a_colleague_decides_first(desk, leave):
    await leave.chain(HR)
    await leave.file()
    assert (await desk.centre("hugo"))["unread_count"] == 1

    await leave.act("hana", "approve")

    centre = await desk.centre("hugo")
    assert (centre["items"], centre["unread_count"]) == ([], 0)
    emails = {row.person_id: row.status for row in await desk.deliveries()}
    assert emails == {"hana": "CANCELLED", "hugo": "CANCELLED", "eve": "PENDING"}


async def test_a_task_that_closed_before_its_event_is_relayed_tells_nobody(desk, leave, admin):
    await leave.file(relay=False)
    await leave.act("max", "approve", relay=False)
    # Outbox rows are unordered: here the closing is relayed well before the creation.
    created = outbox.c.body["type"].astext == "ntf.task.created"
    async with desk.org.tx() as tx:
        await tx.execute(outbox.update().where(created).values(available_at=EVENING))
    await desk.relay()
    await desk.relay(EVENING)

    assert await desk.titles("max") == []
    [request] = (await admin.get("/notification-requests?outcome=CANCELLED")).json()["items"]
    assert codes(request) == ["task_closed"]


async def test_a_task_that_closes_while_its_notice_is_planned_leaves_none(desk, leave, monkeypatch):
    await leave.file(relay=False)
    save, closing = planner.store.save, []

    async def blocked():
        async with desk.org.tx() as tx:
            waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
            return await tx.scalar(sa.text(waiting))

    async def close_the_task_then_save(*arguments):
        monkeypatch.undo()
        closing.append(asyncio.create_task(leave.act("max", "approve")))
        await eventually(blocked)
        await save(*arguments)

    monkeypatch.setattr(planner.store, "save", close_the_task_then_save)
    await desk.relay()
    await closing[0]

    assert await desk.titles("max") == []
    assert [row.status for row in await desk.deliveries()] == ["CANCELLED", "PENDING"]


async def test_a_reminder_held_by_quiet_hours_is_dropped_when_the_task_is_decided(desk, leave):
    await desk.give_a_device("max")
    await leave.chain(MANAGER | {"remind_after_hours": 1})
    await leave.file(EVENING)
    await leave.wait(EVENING + timedelta(hours=1))
    reminder = (await desk.deliveries("PUSH"))[-1]
    assert (reminder.type, reminder.status) == ("ntf.task_reminder", "PENDING")
    assert reminder.not_before.hour == 8

    await leave.act("max", "reject", EVENING + timedelta(hours=2), comment="No")
    await leave.wait(EVENING + timedelta(days=30))

    pushes = [(row.status, row.reason) for row in await desk.deliveries("PUSH")]
    assert pushes == [("CANCELLED", "task_closed")] * 2
    assert await desk.titles("max") == await desk.titles("dana") == []


async def test_a_tasks_notice_does_not_expire_before_the_task(desk, leave):
    await leave.file()
    await desk.age(days=3000)
    assert (await desk.centre("max"))["unread_count"] == 1


async def test_escalation_and_timeout_tell_those_whom_they_concern(desk, leave):
    await leave.chain(MANAGER | {"max_levels": 1, "timeout_action": "APPROVE"})
    await leave.file(EVENING)
    await leave.wait(EVENING + timedelta(hours=48))
    assert await desk.titles("dana") == ["Escalated to you: Leave from Eve"]

    await leave.wait(EVENING + timedelta(hours=96))

    assert await desk.titles("max") == await desk.titles("dana") == ["Approved: Leave from Eve"]
    assert "approved automatically" in (await newest(desk, "eve"))["body"]


async def test_the_requester_is_told_of_a_request_filed_for_them_but_not_of_their_own(desk, leave):
    await desk.prefer(channels={"IN_APP": False})
    await leave.file(initiator="max", context={"days": 9})
    assert (await newest(desk, "eve"))["body"].startswith("Max filed a request (Leave)")
    await desk.prefer()

    await leave.act("eve", "withdraw")

    assert await desk.titles("eve") == ["Filed on your behalf: Two days in May"]
    assert await desk.titles("hana") == ["Cancelled: Leave from Eve"]
    assert (await newest(desk, "max"))["body"].endswith(
        "was cancelled by Eve. You need do nothing more."
    )


async def test_a_send_back_tells_the_requester_and_a_resubmission_the_approver(desk, leave):
    await leave.file()
    await leave.act("max", "send_back", comment="Which days?")
    assert (await newest(desk, "eve"))["body"].endswith("Comment: Which days?")
    await leave.act("eve", "resubmit", context={"days": 1})
    assert "has been revised" in (await newest(desk, "max"))["body"]
    assert await desk.titles("eve") == ["Sent back: Two days in May"]


async def test_admins_hear_of_a_blocked_request(desk, leave):
    await leave.chain(named("eve", use_fallback=False))
    await leave.file()
    blocked = ["Blocked: Leave from Eve has no approver"]
    assert await desk.titles("ada") == await desk.titles("omar") == blocked


async def test_a_requester_hears_why_a_start_was_refused(desk, leave):
    await leave.file(context={})
    assert "context.days" in (await newest(desk, "eve"))["body"]


async def test_every_alert_for_admins_arrives_and_repeats_fold(desk):
    about = {
        "instance_id": "0199c82c-c000-7000-8000-000000000001",
        "label": "Leave",
        "requester": "eve",
        "recipient": "eve",
        "channel": "EMAIL",
        "host": "erp.example.com",
        "required": True,
    }
    alerts = [e for e, rules in shipped_subscriptions().items() if rules[0].recipients[0].admins]
    await desk.emit("ntf.message.failed", about | {"required": False})
    assert await desk.titles("ada") == []

    for event in alerts * 2:
        await desk.emit(event, about)

    items = (await desk.centre("ada"))["items"]
    assert [item["collapsed_count"] for item in items] == [1] * len(alerts)
    assert "A required message to Eve failed" in [item["title"] for item in items]


async def test_an_alert_in_the_system_tenant_needs_no_admin_to_be_seen(system):
    data = {"channel": "SMS", "failures": 18, "attempts": 20, "reason": "Throttling"}
    await system.emit("ntf.channel.failing", data)
    [seen, *_] = (await system.module.get("/notifications")).json()["items"]
    assert seen["body"] == "18 of 20 recent attempts failed. The latest reason: Throttling"


@pytest.mark.parametrize("told_first", [True, False])
@pytest.mark.parametrize(
    "ending",
    [
        {"actor": "ada", "command": "assign", "to": "pia", "comment": "Cover"},
        {"actor": "eve", "command": "withdraw"},
    ],
)
async def test_an_alert_goes_when_its_request_is_no_longer_blocked(desk, leave, ending, told_first):
    await leave.chain(named("eve", use_fallback=False))
    await leave.file(relay=told_first)
    assert len(await desk.titles("ada")) == told_first

    await leave.act(**ending)

    assert await desk.titles("ada") == []
