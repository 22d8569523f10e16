"""The workflow as modules and operators meet it: plain JSON, and the things that go wrong."""

import asyncio
import json
import subprocess

import pytest
import sqlalchemy as sa
from google.protobuf.empty_pb2 import Empty
from temporalio.api.common.v1 import Payload
from temporalio.client import WorkflowFailureError, WorkflowUpdateFailedError
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError

from ntf.approvals.background.repair import repair
from ntf.approvals.commands import Command
from ntf.approvals.tables import commands
from ntf.approvals.writing import engine
from ntf.approvals.writing.engine import Engine
from ntf_client import Approvals, Refused
from tests.support.desk import HR, MANAGER, holders, named, ok
from tests.support.waiting import eventually
from workflows.approval import SAVED


def kinds(instance):
    return [entry["kind"] for entry in instance["timeline"]]


async def test_the_temporal_command_takes_a_request_to_its_end(desk, stack):
    async def temporal(*arguments):
        command = [stack.temporal.cli, "workflow", *arguments, "--address", stack.temporal_address]
        command += ["--workflow-id", f"{desk.org.tenant}/leave/LV/1", "--output", "json"]
        done = await asyncio.to_thread(subprocess.run, command, capture_output=True, check=True)
        return done.stdout.decode()

    body = desk.body(subject="LV/1", tenant=desk.org.tenant)
    await temporal(
        "start", "--type", "Approval", "--task-queue", "ntf", "--input", json.dumps(body)
    )
    await eventually(lambda: desk.inbox("max"))
    await desk.workflow(body).execute_update("start", body)
    assert "With `max` since" in await temporal("metadata")
    await temporal("signal", "--name", "approve", "--input", '{"actor": "max"}')
    assert json.loads(await temporal("result"))["result"]["status"] == "APPROVED"
    attributes = (await desk.workflow(body).describe()).typed_search_attributes
    found = {pair.key.name: pair.value for pair in attributes if pair.key.name.startswith("Ntf")}
    assert found == {
        "NtfTenant": desk.org.tenant,
        "NtfRequestType": "leave",
        "NtfStatus": "APPROVED",
    }


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (lambda body: [], "one JSON object"),
        (lambda body: ["leave please"], "one JSON object"),
        (lambda body: [Empty()], "one JSON object"),
        (lambda body: [body, body], "one JSON object"),
        (lambda body: [body | {"requester": None}], "requester"),
        (lambda body: [body | {"requester": "nobody"}], "no person 'nobody'"),
        (lambda body: [body | {"subject": "other"}], "the workflow's id must be"),
        (lambda body: [body | {"context": {"days": float("nan")}}], "finite"),
        (
            lambda body: [RawValue(Payload(metadata={"encoding": b"json/plain"}, data=b"{"))],
            "index 0",
        ),
    ],
)
async def test_bad_input_fails_the_workflow_at_once_with_the_cause(desk, arguments, cause):
    body = desk.body(tenant=desk.org.tenant)
    options = {"id": desk.workflow(body).id, "task_queue": "ntf"}
    with pytest.raises(WorkflowFailureError) as failed:
        await desk.temporal.execute_workflow("Approval", args=arguments(body), **options)
    assert cause in failed.value.cause.message


async def test_malformed_signals_are_recorded_and_block_no_later_one(desk):
    leave = await desk.start()
    workflow = desk.workflow(leave)
    bad = [
        [],
        ["max"],
        [{"actr": "max"}],
        [{"actor": "pia"}],
        [{"actor": "max"}, 1],
        [{"actor": "\0"}],
    ]
    for arguments in bad:
        await workflow.signal("approve", args=arguments)
    await workflow.signal("aprove", {"actor": "max"})
    await workflow.signal("reject", {"actor": "max"})
    await workflow.signal("approve", {"actor": "max"})
    assert (await workflow.result())["status"] == "APPROVED"
    assert kinds(await desk.get(leave)).count("REFUSED") == len(bad) + 2


async def test_a_signal_sent_twice_does_not_approve_the_next_step_too(desk):
    await desk.chain(MANAGER, named("max"))
    leave = await desk.start()
    for _ in range(2):
        await desk.workflow(leave).signal("approve", {"actor": "max"})
    found = await desk.until(leave, lambda found: "REFUSED" in kinds(found))
    assert (found["status"], found["current_step"]) == ("RUNNING", 2)


async def test_an_update_answers_and_its_id_cannot_serve_another_command(desk):
    await desk.chain(MANAGER, HR)
    workflow = desk.workflow(await desk.start())
    command = {"command": "approve", "actor": "max", "command_id": "1"}
    assert (await workflow.execute_update("act", command))["status"] == "RUNNING"
    assert (await workflow.execute_update("act", command))["status"] == "RUNNING"
    with pytest.raises(WorkflowUpdateFailedError) as failed:
        await workflow.execute_update("act", command | {"actor": "hana"})
    assert failed.value.cause.type == "id_reused"
    assert "With `hana`" in (await workflow.query("status"))["summary"]


async def test_a_signal_whose_id_is_taken_is_never_dropped_in_silence(desk):
    await desk.chain(MANAGER, HR)
    leave = await desk.start()
    workflow = desk.workflow(leave)
    third = f"{(await workflow.describe()).run_id}-3"
    await workflow.signal("approve", {"actor": "max", "command_id": third})
    await workflow.signal("reject", {"actor": "hana", "comment": "No", "command_id": third})
    await workflow.signal("approve", {"actor": "hana"})  # Its default id is that one too.

    assert (await workflow.result())["status"] == "APPROVED"
    refused = [e["reason"] for e in (await desk.get(leave))["timeline"] if e["kind"] == "REFUSED"]
    assert refused == ["reject: This command_id was used for another command."]


async def test_a_saved_decision_takes_an_ordinal_as_in_the_first_release(desk):
    workflow = desk.workflow(await desk.start())
    run_id = (await workflow.describe()).run_id
    await workflow.signal("approve", SAVED)
    await workflow.signal("approve", {"actor": "max"})
    await workflow.result()
    async with desk.org.tx() as tx:
        assert await tx.scalars(sa.select(commands.c.id)) == [f"{run_id}-2"]


async def test_a_commit_that_history_never_saw_is_picked_up_by_the_next_command(desk):
    await desk.register()
    leave = await desk.start()
    async with desk.org.tx() as tx:
        await Engine(tx, "leave", leave["subject"]).act(Command(command="approve", actor="max"))
    async with desk.module_running() as calls:
        await desk.workflow(leave).signal("approve", {"actor": "max"})
        assert (await desk.workflow(leave).result())["status"] == "APPROVED"
    assert [name for name, _ in calls] == ["on_approved"]


async def test_more_commands_at_once_than_temporal_takes_all_get_an_answer(desk):
    leave = await desk.start()
    path = f"/tasks/{leave['tasks'][0]['id']}/approve"
    await desk.api("max")
    answers = await asyncio.gather(*(desk.call("max", "POST", path) for _ in range(14)))
    assert sorted(answer.status_code for answer in answers) == [200] + [409] * 13


async def test_cancelling_the_workflow_cancels_the_request_and_tells_the_module(desk):
    await desk.register()
    leave = await desk.start()
    async with desk.module_running() as calls:
        await desk.workflow(leave).cancel()
        assert (await desk.workflow(leave).result())["status"] == "CANCELLED"
    assert [name for name, _ in calls] == ["on_cancelled"]


async def test_terminating_undoes_no_decision_and_repair_brings_the_workflow_back(desk):
    await desk.register()
    waiting, decided = await desk.start(), await desk.decide("max", await desk.start())
    for leave in (waiting, decided):
        await desk.workflow(leave).terminate()
    revived = 0

    async def both_revived():
        nonlocal revived
        revived += await repair(desk.org.runtime, desk.org.tenant)
        return revived == 2

    await eventually(both_revived)
    async with desk.module_running() as calls:
        await desk.workflow(waiting).signal("reject", {"actor": "max", "comment": "No"})
        await asyncio.gather(desk.workflow(waiting).result(), desk.workflow(decided).result())
    assert sorted(name for name, _ in calls) == ["on_approved", "on_rejected"]


async def test_a_module_that_is_down_delays_no_command_and_hears_everything_in_order(desk):
    await desk.register()
    leave = await desk.decide("max", await desk.start(), "send-back", "Which days?")
    ok(await desk.module.post(f"/instances/{leave['id']}/resubmit", json={"context": {"days": 3}}))
    assert (await desk.decide("max", leave))["handler"]["status"] == "WAITING"
    async with desk.module_running() as calls:
        await desk.workflow(leave).result()
    assert [(name, call.revision, call.context) for name, call in calls] == [
        ("on_sent_back", 1, {"days": 2}),
        ("on_approved", 2, {"days": 3}),
    ]


async def test_a_handler_that_gives_up_shows_and_is_retried_with_the_same_id(desk):
    attempts = []

    async def fail_once(callback):
        attempts.append(callback.callback_id)
        if len(attempts) == 1:
            raise ApplicationError("No balance", non_retryable=True)

    await desk.register()
    async with desk.module_running(fail_once):
        leave = await desk.decide("max", await desk.start())
        failed = await desk.until(leave, lambda found: found["handler"]["status"] == "FAILED")
        path = f"/instances/{leave['id']}/retry-handler"
        ok(await desk.call("ada", "POST", path, {"comment": "Balance corrected"}))
        await desk.until(leave, lambda found: found["handler"]["status"] == "DONE")
    assert failed["handler"]["error"] == "No balance"
    assert (len(attempts), len(set(attempts))) == (2, 1)
    assert len(await desk.events("ntf.handler.failed")) == 1


async def test_a_retry_moves_a_waiting_handler_to_the_corrected_queue(desk):
    await desk.register(handler_task_queue="misspelt")
    leave = await desk.decide("max", await desk.start())

    async def calling():
        return (await desk.workflow(leave).describe()).raw_description.pending_activities

    await eventually(calling)
    await desk.register()
    async with desk.module_running() as calls:
        ok(
            await desk.call(
                "ada", "POST", f"/instances/{leave['id']}/retry-handler", {"comment": "x"}
            )
        )
        await desk.workflow(leave).result()
    assert len(calls) == 1


async def test_an_unexpected_error_fails_one_command_and_alerts_admins(desk, monkeypatch):
    leave = await desk.start()
    with monkeypatch.context() as broken:
        broken.setattr(engine, "apply", lambda *_: 1 / 0)
        failed = await desk.call("max", "POST", f"/tasks/{leave['tasks'][0]['id']}/approve")
    assert (failed.status_code, len(await desk.events("ntf.command.failed"))) == (500, 1)
    assert (await desk.workflow(leave).query("status"))["status"] == "RUNNING"
    assert (await desk.decide("max", leave))["status"] == "APPROVED"


async def test_a_long_history_continues_as_new_and_loses_nothing(desk):
    leave = await desk.start()
    workflow = desk.workflow(leave)
    first_run = (await workflow.describe()).run_id

    async def continued():
        # History also counts by size, which is far quicker to reach than 4,096 events.
        await workflow.signal("refresh", "x" * 450_000)
        await workflow.query("status")
        return (await workflow.describe()).run_id != first_run

    await eventually(continued)
    assert holders(await desk.get(leave)) == ["max"]
    await workflow.signal("approve", {"actor": "max"})
    assert (await workflow.result())["status"] == "APPROVED"


async def test_signals_that_wait_go_along_when_a_run_continues_as_new(desk):
    leave = await desk.start()
    workflow = desk.workflow(leave)
    first_run = (await workflow.describe()).run_id
    await desk.lengthen_history(leave, ("approve", {"actor": "pia"}), ("approve", {"actor": "max"}))
    assert (await workflow.result())["status"] == "APPROVED"
    assert (await workflow.describe()).run_id != first_run
    assert kinds(await desk.get(leave)).count("REFUSED") == 1


async def test_the_client_starts_steers_and_waits(desk):
    leave = Approvals(desk.temporal, desk.org.tenant, "leave")
    started = await leave.start("LV-1", requester="eve", context={"days": 2})
    with pytest.raises(Refused, match="other content"):
        await leave.start("LV-1", requester="eve", context={"days": 3})
    await leave.edit("LV-1", actor="eve", context={"days": 3})
    await leave.withdraw("LV-1", actor="eve")
    ended = await leave.wait("LV-1")
    assert (ended.instance_id, ended.status) == (started.instance_id, "CANCELLED")
    with pytest.raises(Refused, match="no leave request"):
        await leave.wait("LV-2")


async def test_a_signal_that_is_no_plain_json_blocks_no_later_one(desk):
    workflow = desk.workflow(await desk.start())
    await workflow.signal("approve", Empty())
    # Somewhere in this range, what Python can still decode it can no longer encode.
    for depth in range(960, 1000, 4):
        nested = Payload(metadata={"encoding": b"json/plain"}, data=b"[" * depth + b"]" * depth)
        await workflow.signal("approve", RawValue(nested))
    await workflow.signal("approve", {"actor": "max"})
    assert (await workflow.result())["status"] == "APPROVED"


async def test_the_client_refuses_a_context_too_large_for_temporal_to_carry(desk):
    leave = Approvals(desk.temporal, desk.org.tenant, "leave")
    with pytest.raises(Refused, match="32 KB"):
        await leave.start("big", requester="eve", context={"note": "x" * 3_000_000})
