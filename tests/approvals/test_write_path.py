"""Commands that commit where they arrive, and how the workflow hears of them."""

import asyncio
from datetime import datetime, timedelta

import pytest
import sqlalchemy as sa
from temporalio.exceptions import ApplicationError

from api.app import create_app
from ntf import temporal
from ntf.approvals.commands import Command, Source
from ntf.approvals.tables import instances
from ntf.approvals.writing import store
from ntf.approvals.writing.engine import Engine
from ntf.approvals.writing.signals import OUTBOX_KIND, Signal, Signaller
from ntf.db import migrate
from ntf.db.engine import STATE_FORMAT
from ntf.outbox.entries import enqueue
from ntf.outbox.tables import outbox
from ntf.runtime import open_runtime
from ntf_client import Approvals
from ntf_client.calls import Address
from ntf_client.payloads import ATTENTION
from tests.support.desk import HR, MANAGER, Desk, named, ok
from tests.support.org import Org
from tests.support.waiting import eventually
from workflows.approval import SAVED

WAITING_FOR_A_LOCK = sa.text("SELECT count(*) FROM pg_locks WHERE NOT granted")


def decisions(instance):
    decided = ("APPROVED", "REJECTED", "SENT_BACK", "CANCELLED")
    return [(e["kind"], e["source"]) for e in instance["timeline"] if e["kind"] in decided]


async def signals_in_history(workflow):
    events = (await workflow.fetch_history()).events
    names = [event.workflow_execution_signaled_event_attributes.signal_name for event in events]
    return [name for name in names if name not in ("", "refresh")]


async def has_attention(workflow, value):
    return (await workflow.describe()).typed_search_attributes.get(ATTENTION) == value


async def test_the_history_names_each_decision_and_the_next_query_finds_it(desk):
    await desk.chain(MANAGER, HR)
    leave = await desk.start()
    workflow = desk.workflow(leave)
    assert (await workflow.query("status"))["status"] == "RUNNING"
    await desk.decide("max", leave, "send-back", "Which days?")
    assert (await workflow.query("status"))["status"] == "SENT_BACK"
    ok(await desk.module.post(f"/instances/{leave['id']}/resubmit"))
    await desk.decide("max", leave)
    assert "With `hana`" in (await workflow.query("status"))["summary"]
    await desk.decide("hana", leave, "reject", "No")
    assert (await workflow.result())["status"] == "REJECTED"
    assert await signals_in_history(workflow) == ["send_back", "approve", "reject"]


async def test_a_late_or_repeated_signal_moves_nothing(desk):
    await desk.chain(MANAGER, named("max"))
    leave = await desk.decide("max", await desk.start())
    workflow = desk.workflow(leave)
    for event in (await workflow.fetch_history()).events:
        if (signal := event.workflow_execution_signaled_event_attributes).signal_name:
            payloads = await desk.temporal.data_converter.decode(signal.input.payloads)
            await workflow.signal(signal.signal_name, args=payloads)
    assert (await workflow.query("status"))["status"] == "RUNNING"
    assert (await desk.get(leave))["timeline"] == leave["timeline"]


async def test_with_temporal_out_of_reach_the_relay_tells_the_workflow(desk, config, stack):
    await desk.register()
    nowhere = await temporal.connect(f"127.0.0.1:{stack.ports.reserve()}", lazy=True)
    async with open_runtime(config, nowhere) as runtime:
        org = Org(runtime, create_app(runtime), desk.org.tenant)
        cut_off = Desk(org, await org.service())
        leave = await cut_off.decide("max", await cut_off.start())
    async with desk.module_running() as calls:
        await desk.until(leave, lambda found: found["handler"]["status"] == "DONE")
    assert [name for name, _ in calls] == ["on_approved"]


async def test_a_deleted_tenant_keeps_no_other_signal_in_the_outbox(desk):
    leave, signaller = await desk.start(), Signaller(desk.org.runtime)
    own = Signal(Address(desk.org.tenant, "leave", leave["subject"]), "refresh", SAVED)
    async with desk.org.tx() as tx:
        [id] = await enqueue(tx, OUTBOX_KIND, own.as_json(), not_before=tx.now + timedelta(days=1))
    await signaller.send(Signal(Address("deleted", "leave", "1"), "refresh", SAVED))
    await signaller.send(Signal(own.address, own.name, own.payload, id))
    await signaller.aclose()
    async with desk.org.tx() as tx:
        assert await tx.first(outbox.select().where(outbox.c.id == id)) is None


async def test_the_same_start_many_times_at_once_makes_one_request(desk):
    body = desk.body()
    answers = await asyncio.gather(*(desk.module.post("/instances", json=body) for _ in range(6)))
    assert sorted(answer.status_code for answer in answers) == [200] * 5 + [201]


async def until_someone_waits(tx):
    await eventually(lambda: tx.scalar(WAITING_FOR_A_LOCK))


async def test_a_command_that_waited_for_the_lock_sees_the_receipt_and_the_later_clock(desk):
    await desk.chain(MANAGER, HR)
    leave = await desk.start()

    async def act(**command):
        async with desk.org.tx() as tx:
            return await Engine(tx, "leave", leave["subject"]).act(Command(**command))

    first = {"command": "approve", "actor": "max", "command_id": "once"}
    async with desk.org.tx() as tx:
        await Engine(tx, "leave", leave["subject"]).act(Command(**first))
        repeat = asyncio.create_task(act(**first))
        await until_someone_waits(tx)
        released = await tx.scalar(sa.select(sa.func.clock_timestamp()))
    assert ((await repeat).refusal, (await repeat).change.now > released) == (None, True)
    assert len(decisions(await desk.get(leave))) == 1


RIVALS = {
    "signal": ("REJECTED", "TEMPORAL"),
    "timer": ("REJECTED", None),
    "operator": ("CANCELLED", None),
}


async def race(desk):
    await desk.register()
    await desk.chain(
        MANAGER | {"escalate_after_hours": 1, "max_levels": 0, "timeout_action": "REJECT"}
    )
    leave = await desk.start()
    return leave, datetime.fromisoformat(leave["tasks"][0]["due_at"]) + timedelta(seconds=1)


async def rival_acts(rival, tx, leave):
    engine = Engine(tx, "leave", leave["subject"], Source.TEMPORAL)
    if rival == "signal":
        await engine.act(Command(command="reject", actor="max", comment="No"))
    else:
        await (engine.tick() if rival == "timer" else engine.abort())


@pytest.mark.parametrize("rival", RIVALS)
async def test_a_click_that_is_second_to_the_lock_is_told_that_the_task_closed(desk, rival):
    leave, overdue = await race(desk)
    path = f"/tasks/{leave['tasks'][0]['id']}/approve"
    await desk.api("max")
    async with desk.org.tx(overdue) as tx:
        await rival_acts(rival, tx, leave)
        click = asyncio.create_task(desk.call("max", "POST", path))
        await until_someone_waits(tx)
    assert (await click).json()["code"] == "task_closed"
    assert decisions(await desk.get(leave)) == [RIVALS[rival]]


@pytest.mark.parametrize("rival", RIVALS)
async def test_a_click_that_is_first_to_the_lock_stands(desk, rival):
    leave, overdue = await race(desk)
    workflow = desk.workflow(leave)

    async def second():
        if rival == "timer":
            async with desk.org.tx(overdue) as tx:
                await rival_acts(rival, tx, leave)
        elif rival == "signal":
            await workflow.signal("reject", {"actor": "max", "comment": "No"})
        else:
            await workflow.cancel()

    await workflow.query("status")
    async with desk.module_running() as calls:
        async with desk.org.tx() as tx:
            click = Command(command="approve", actor="max", command_id="click")
            outcome = await Engine(tx, "leave", leave["subject"], Source.API).act(click)
            late = asyncio.create_task(second())
            await until_someone_waits(tx)
        await late
        await outcome.signal.send(desk.temporal)
        assert (await workflow.result())["status"] == "APPROVED"
    assert decisions(await desk.get(leave)) == [("APPROVED", "API")]
    assert [name for name, _ in calls] == ["on_approved"]


async def test_a_decision_says_how_it_came_and_no_caller_chooses_that(desk):
    await desk.chain(MANAGER, named("max", same_approver="CARRY_OVER"), named("hana"))
    leave = await desk.decide("max", await desk.start())
    await desk.workflow(leave).signal("approve", {"actor": "hana", "source": "CONSOLE"})
    await desk.workflow(leave).signal("approve", {"actor": "hana"})
    await desk.workflow(leave).result()
    sources = [source for _, source in decisions(await desk.get(leave))]
    assert sources == ["API", None, "TEMPORAL"]


async def test_a_tenant_can_refuse_decisions_that_come_through_temporal(desk):
    ok(await desk.call("ada", "PATCH", "/settings", {"decisions.allow_temporal": False}))
    leave = await desk.start()
    await desk.workflow(leave).signal("approve", {"actor": "max"})
    refused = await desk.until(leave, lambda found: found["timeline"][-1]["kind"] == "REFUSED")
    assert "no decisions through Temporal" in refused["timeline"][-1]["reason"]
    await desk.decide("max", leave)
    assert (await desk.workflow(leave).result())["status"] == "APPROVED"


async def test_operators_find_a_blocked_request_until_it_resumes(desk):
    await desk.chain(named("eve", use_fallback=False))
    leave = await desk.start()
    workflow = desk.workflow(leave)
    assert (await workflow.query("status"))["status"] == "BLOCKED"
    await eventually(lambda: has_attention(workflow, "BLOCKED"))
    ok(
        await desk.call(
            "ada", "POST", f"/instances/{leave['id']}/assign", {"to": "max", "comment": "x"}
        )
    )
    await eventually(lambda: has_attention(workflow, None))


async def test_wait_and_the_search_attribute_say_that_a_handler_failed(desk):
    async def give_up(callback):
        raise ApplicationError("No balance", non_retryable=True)

    await desk.register()
    async with desk.module_running(give_up):
        leave = await desk.decide("max", await desk.start())
        result = await Approvals(desk.temporal, desk.org.tenant, "leave").wait(leave["subject"])
    assert (result.status, result.handler_error) == ("APPROVED", "No balance")
    assert await has_attention(desk.workflow(leave), "HANDLER_FAILED")


async def test_a_decision_made_again_after_a_restore_has_a_new_callback_id(desk):
    await desk.register()
    leave = await desk.start()

    async def decide_and_restore(command):
        async with desk.org.tx() as tx:
            engine = Engine(tx, "leave", leave["subject"])
            outcome = await engine.act(Command(command=command, actor="max", comment="So"))
            await tx.connection.rollback()
        return outcome.change.instance.callbacks[0].number

    assert await decide_and_restore("approve") != await decide_and_restore("reject")


async def test_a_request_that_a_later_release_saved_is_read_but_left_alone(desk, stack):
    later, other = await desk.start(), await desk.start()
    await desk.workflow(later).query("status")
    with migrate.as_owner(stack.owner_url) as owner:
        saved = instances.update().where(instances.c.id == later["id"])
        owner.execute(saved.values(format=STATE_FORMAT + 1))
    refused = await desk.call("max", "POST", f"/tasks/{later['tasks'][0]['id']}/approve")
    assert (refused.status_code, await desk.get(later)) == (503, later)
    assert (await desk.decide("max", other))["status"] == "APPROVED"
    async with desk.org.tx() as tx:
        # Without an index, too, only the row that is asked for is tested.
        await tx.execute(
            sa.text("SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off")
        )
        assert await store.load(tx, "leave", other["subject"])
