"""Moving open requests, through the API and the command. No worker runs."""

import asyncio
from collections import Counter
from itertools import pairwise
from uuid import UUID, uuid4

import pytest
import sqlalchemy as sa

from api.deps import Credentials
from ntf.approvals.background.turns import SIGNAL_EVERY
from ntf.approvals.changing import moving
from ntf.approvals.changing.batches import Batches
from ntf.approvals.commands import Start
from ntf.approvals.tables import instances
from ntf.approvals.writing.engine import Engine
from ntf.outbox.tables import outbox
from tests.support.cli import ntf
from tests.support.desk import MANAGER, Desk, holders, named, ok

FAY = named("fay", id="finance")


@pytest.fixture
async def desk(idle_org):
    desk = await Desk.open(idle_org)
    await desk.chain(MANAGER, FAY)
    return desk


async def ask(desk, version, headers=None, **body):
    path = f"/workflows/leave/versions/{version}/move"
    return await desk.call("ada", "POST", path, {"comment": "New policy", **body}, headers=headers)


async def move(desk, version, **body):
    return ok(await ask(desk, version, **body))["results"]


async def file_many(desk, count):
    async with desk.org.tx() as tx:
        for start in (Start.parse(desk.body()) for _ in range(count)):
            await Engine(tx, "leave", start.subject).start(start)
        await tx.execute(outbox.delete())


async def test_a_dry_run_says_what_the_move_then_does(desk):
    started, closed = await desk.start(), await desk.start()
    await desk.decide("max", started)
    await desk.decide("max", closed, "reject", "No")
    await desk.start(request_type="overtime")
    version = (await desk.chain(named("pia"), MANAGER, FAY))["version"]
    await desk.start()
    before = await desk.get(started)

    foreseen = ok(await ask(desk, version, dry_run=True))
    assert await desk.get(started) == before
    [result] = foreseen["results"]
    assert (result["instance_id"], result["outcome"]) == (started["id"], "MOVED")
    assert (result["former_approvers"], result["approvers"]) == (["fay"], ["pia"])
    assert foreseen["people"]["pia"] == {"name": "Pia"}

    assert ok(await ask(desk, version)) == foreseen
    after = await desk.decide("pia", started)
    assert (after["version"], holders(after)) == (version, ["fay"])
    [entry] = [entry for entry in after["timeline"] if entry["kind"] == "MOVED"]
    assert (entry["actor"], entry["comment"]) == ("ada", "New policy")
    [audited] = ok(await desk.call("ada", "GET", "/audit?action=request.moved"))["items"]
    assert (audited["actor"], audited["details"]["version"]) == ("ada", version)
    assert await move(desk, version) == []


async def test_a_move_that_unblocks_a_request_says_so_once(desk):
    await desk.chain(named("eve", use_fallback=False))
    assert (await desk.start())["status"] == "BLOCKED"
    assert [result["status"] for result in await move(desk, 1)] == ["RUNNING"]
    resolved = await desk.events("ntf.instance.resolved")
    assert [event["problems"] for event in resolved] == [["BLOCKED"]]


async def test_each_refusal_has_its_reason_and_stops_no_other(desk):
    given = {
        "not_found": await desk.start(request_type="overtime"),
        "own_request": await desk.start("ada"),
        "would_approve": await desk.decide("max", await desk.start()),
        "instance_closed": await desk.decide("max", await desk.start(), "reject", "No"),
        None: await desk.start(),
    }
    version = (await desk.chain(MANAGER))["version"]
    given["same_version"] = await desk.start()
    ids = [one["id"] for one in given.values()]
    results = await move(desk, version, instance_ids=[*ids, *ids, str(uuid4())])
    assert [result["code"] for result in results] == [*given, "not_found"]
    assert all((result["outcome"] == "REFUSED") == bool(result["reason"]) for result in results)
    assert (await desk.get(given["would_approve"]))["version"] == version - 1
    assert await move(desk, version - 1, instance_ids=[]) == []


async def test_only_a_version_that_has_been_in_force_takes_requests(desk):
    started = await desk.start()
    draft = ok(await desk.call("ada", "POST", "/workflows/leave/versions", {"steps": [FAY]}))
    await desk.chain(FAY, effective_from="2999-01-01")
    for version in (draft["version"], draft["version"] + 1):
        answer = await ask(desk, version)
        assert (answer.status_code, answer.json()["code"]) == (409, "version_not_in_force")
    assert (await ask(desk, 99)).status_code == 404
    assert (await ask(desk, 1, comment=" ")).status_code == 422
    assert [result["instance_id"] for result in await move(desk, 1)] == [started["id"]]


async def test_a_repeat_with_the_same_key_gets_the_first_answer(desk):
    await desk.start()
    first, again = [await ask(desk, 1, {"Idempotency-Key": "k"}) for _ in range(2)]
    assert ok(first) == ok(again)
    assert (len(ok(again)["results"]), again.headers["Idempotent-Replayed"]) == (1, "true")


async def test_a_request_that_a_command_holds_is_tried_again(desk, monkeypatch):
    started = await desk.start()
    holding = sa.select(instances.c.id).filter_by(id=UUID(started["id"])).with_for_update()
    async with desk.org.tx() as tx:
        await tx.execute(holding)
        with monkeypatch.context() as patch:
            patch.setattr(moving, "_HELD_TRIES", 1)
            assert [result["code"] for result in await move(desk, 1)] == ["busy"]
        waiting = asyncio.create_task(move(desk, 1))
        assert not (await asyncio.wait([waiting], timeout=0.3))[0]
    assert [result["outcome"] for result in await waiting] == ["MOVED"]


async def test_a_large_move_signals_in_turn_and_sends_one_summary(desk, monkeypatch):
    monkeypatch.setattr(moving, "BATCH", 12)
    await file_many(desk, 25)
    results = await move(desk, (await desk.chain(FAY))["version"])
    assert Counter(result["outcome"] for result in results) == {"MOVED": 25}
    [summary] = await desk.events("ntf.handover.completed")
    assert (summary["person"], summary["tasks"]) == ("fay", 25)
    assert all(e["summarised_for"] == ["fay"] for e in await desk.events("ntf.task.created"))
    async with desk.org.tx() as tx:
        due = sa.select(outbox.c.available_at)
        turns = sorted(await tx.scalars(due.filter_by(kind="signal")))
        assert max(await tx.scalars(due.filter_by(kind="event"))) <= tx.now
    assert len(turns) == 25
    assert min(later - earlier for earlier, later in pairwise(turns)) >= SIGNAL_EVERY


async def test_a_move_that_is_cut_short_still_tells_its_approvers(desk, monkeypatch):
    monkeypatch.setattr(moving, "BATCH", 12)
    await file_many(desk, 13)
    version = (await desk.chain(FAY))["version"]

    def leave(done, _):
        if done:
            raise asyncio.CancelledError

    session = Credentials(desk.org.runtime, (await desk.api("ada")).headers["Authorization"][7:])
    batches = Batches(desk.org.runtime, desk.org.tenant, session.session, leave)
    with pytest.raises(asyncio.CancelledError):
        await moving.move(batches, "leave", version, moving.MoveInput(comment="New policy"))
    assert [summary["tasks"] for summary in await desk.events("ntf.handover.completed")] == [12]
    assert len(await move(desk, version)) == 1


async def test_the_command_moves_and_names_what_it_could_not(desk):
    started, stranger = await desk.start(), uuid4()
    command = ("workflows", "move", "leave", 1, "--tenant", desk.org.tenant, "--comment", "Back")
    named_ones = ("--instance", started["id"], "--instance", stranger)
    tried = await ntf(desk.org.runtime, *command, "--dry-run", *named_ones)
    assert tried.exit_code == 1
    assert f"Refused: 1\n  {stranger}: There is no request" in tried.stdout
    done = await ntf(desk.org.runtime, *command)
    assert (done.exit_code, done.stdout.splitlines()[0]) == (0, "Moved: 1")
    assert (await desk.get(started))["version"] == 1
