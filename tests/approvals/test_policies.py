"""Limits, branches and lines, through the API and the real workflow."""

from decimal import Decimal

import pytest
import sqlalchemy as sa

from ntf.approvals.tables import instances, tasks, timeline
from tests.support.desk import HR, MANAGER, holders, named, ok
from tests.support.policies import (
    BUDGET,
    by_limit,
    claim,
    parallel,
    publish_policy,
)

CLAIM = claim(("eng", 20_000.1), ("sales", 10_000.2), note="Txai")


@pytest.fixture
async def firm(desk):
    await publish_policy(desk)
    return desk


async def test_a_claim_goes_from_submission_to_its_cut_amount(firm):
    started = await firm.start("eve", "expense", context=CLAIM)
    await firm.decide("max", started)
    await firm.decide("dana", started)
    mended = {"context": CLAIM | {"note": "Taxi"}, "actor": "eve"}
    branched = ok(await firm.module.post(f"/instances/{started['id']}/edit", json=mended))
    assert (branched["open_steps"], branched["current_step"]) == ([2, 3], 2)
    assert [e["actor"] for e in branched["timeline"] if e["kind"] == "KEPT"] == ["max", "dana"]
    (share,) = await firm.inbox("omar")
    assert (share["step_id"], share["group"]) == ("budget", {"key": "sales", "amount": 10_000.2})
    for person in ("hugo", "omar", "dana"):
        await firm.decide(person, started)

    (task,) = await firm.inbox("fay")
    cut = {"lines": [{"id": "b", "amount": 0.2}], "comment": "No receipt"}
    refused = await firm.call("fay", "POST", f"/tasks/{task['id']}/approve", cut | {"comment": ""})
    assert (refused.status_code, refused.json()["code"]) == (422, "comment_required")
    async with firm.module_running() as calls:
        done = ok(await firm.call("fay", "POST", f"/tasks/{task['id']}/approve", cut))
        await firm.workflow(started).result()
    assert done["approved_amount"] == 20_000.3
    assert done["approved_lines"][1] == {"id": "b", "claimed": 10_000.2, "approved": 0.2}
    assert [callback.approved_amount for _, callback in calls] == [Decimal("20000.3")]


async def test_a_chain_reads_back_as_it_was_written_and_is_published_once(firm):
    stored = ok(await firm.call("ada", "GET", "/workflows/expense"))
    again = ok(await firm.call("ada", "PUT", "/workflows/expense", stored["chain"]))
    assert stored["chain"]["steps"][1]["parallel"][1]["steps"][0]["id"] == "expression"
    assert again["version"] == stored["version"]


async def test_a_dry_run_lists_who_could_not_file(firm):
    found = ok(await firm.call("ada", "POST", "/workflows/expense/dry-run", {"context": CLAIM}))
    refused = {one["person"]: one["reason"] for one in found["refused"]}
    assert len(refused) == found["people"] - 1
    assert "requester.attributes.partner" in refused["max"]
    body = {"requester": "eve", "context": CLAIM}
    steps = ok(await firm.call("eve", "POST", "/workflows/expense/preview", body))["steps"]
    assert [s["approvers"] for s in steps] == [["max", "dana"], ["dana", "omar"], ["hugo"], ["fay"]]


async def test_a_module_cannot_learn_a_person_field_by_previewing_its_own_chain(firm):
    async def preview(step):
        body = {"requester": "max", "context": CLAIM, "chain": {"steps": [step]}}
        return (await firm.module.post("/workflows/expense/preview", json=body)).status_code

    guess = MANAGER | {"condition": 'requester.attributes.grade == "M1"'}
    assert [await preview(step) for step in (guess, by_limit(), MANAGER)] == [403, 403, 200]


async def test_saving_warns_of_a_managers_grade_that_the_table_of_limits_lacks(firm):
    step = by_limit()
    step["resolver_args"]["limits"] = {"m2": 200_000, "VP": 1_000_000}
    saved = ok(await firm.call("ada", "PUT", "/workflows/expense", {"steps": [step]}))
    unnamed, near, missing = saved["warnings"]
    assert "reads total" in unnamed
    assert "no limit for 'M2'" in near
    assert "the table has 'm2'" in near
    assert "no limit for 'M1'" in missing


@pytest.mark.parametrize(
    ("step", "code"), [(BUDGET, "no_lines"), (by_limit(), "invalid_limit")], ids=["per", "limit"]
)
async def test_a_step_that_reads_what_is_not_declared_is_refused_by_name(desk, step, code):
    answer = await desk.call("ada", "PUT", "/workflows/leave", {"steps": [step]})
    assert (answer.status_code, answer.json()["code"]) == (422, code)
    assert repr(step["id"]) in answer.json()["detail"]


async def test_a_request_of_the_first_release_gains_step_ids_and_can_be_moved(desk):
    await desk.chain(MANAGER | {"name": "Boss"}, HR)
    started = await desk.start()
    await desk.decide("max", started)
    async with desk.org.tx() as tx:
        assert await tx.scalar(sa.select(instances.c.format)) == 1
        for table in (tasks, timeline):
            await tx.execute(table.update().values(step_id=None))
    before = await desk.get(started)
    assert [task["step_id"] for task in await desk.inbox("hana")] == ["role_in_scope"]

    steps = parallel(named("fay"), [MANAGER | {"id": "boss"}, HR])
    version = (await desk.chain(steps))["version"]
    path = f"/workflows/leave/versions/{version}/move"
    ok(await desk.call("ada", "POST", path, {"comment": "New policy"}))
    after = await desk.get(started)
    assert (after["version"], holders(after)) == (version, ["fay", "hana", "hugo"])
    assert [(t["id"], t["step_id"]) for t in after["tasks"][:3]] == [
        (t["id"], t["step_id"]) for t in before["tasks"]
    ]
    assert [task["step"] for task in await desk.inbox("hana")] == [3]
