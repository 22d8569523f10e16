"""Shipped chains, versions, preview and dry run."""

from datetime import UTC, datetime

import pytest

from ntf.access.permissions import Caller
from ntf.approvals.chains import Chain
from ntf.approvals.commands import Command, Start
from ntf.approvals.setup import versions
from ntf.approvals.writing.engine import Engine
from ntf.db.base import tenants
from tests.support.desk import HR, MANAGER, holders, named, ok

HR_MANAGERS, FINANCE = ["hana", "hugo"], ["fay", "finn"]
BY_MANAGER = ("attendance", "regularization", "permission", "overtime", "comp_off", "device")


@pytest.mark.parametrize(
    ("key", "requester", "context", "asked"),
    [
        *((key, "eve", {}, [["max"]]) for key in BY_MANAGER),
        ("leave", "eve", {"days": 5}, [["max"]]),
        ("leave", "eve", {"days": 5.5}, [["max"], HR_MANAGERS]),
        ("shift_swap", "eve", {"counterpart": "pia"}, [["pia"], ["max"]]),
        ("claim", "eve", {"amount": 25000}, [["max"], FINANCE]),
        ("claim", "eve", {"amount": 25001}, [["max"], ["dana"], FINANCE]),
        ("claim", "max", {"amount": 25001}, [["dana"], FINANCE]),
        ("separation", "eve", {}, [["max"], HR_MANAGERS]),
        ("timesheet", "eve", {"project": "apollo"}, [["pia"]]),
        ("payroll_run", "fay", {}, [["finn"]]),
        ("profile_change", "eve", {}, [HR_MANAGERS]),
    ],
)
async def test_each_shipped_chain_asks_the_right_people(idle_org, key, requester, context, asked):
    async with idle_org.tx() as tx:
        await versions.publish_shipped(tx, Caller.operator(tx.tenant))
        engine, found = Engine(tx, key, "s"), []
        start = Start(request_type=key, subject="s", requester=requester, context=context)
        instance = (await engine.start(start)).change.instance
        while instance.tasks:
            found.append([task.assignee for task in instance.tasks])
            approval = Command(command="approve", actor=found[-1][0])
            instance = (await engine.act(approval)).change.instance
    assert (found, instance.status) == (asked, "APPROVED")


async def test_money_never_falls_back_to_hr(desk):
    for person in FINANCE:
        ok(await desk.call("ada", "PUT", f"/people/{person}", {"roles": []}))
    assert (await desk.start(request_type="payroll_run"))["status"] == "BLOCKED"


async def test_a_version_comes_into_force_at_midnight_in_the_tenants_zone(idle_org):
    async with idle_org.tx() as tx:
        await tx.execute(tenants.update(), {"settings": {"timezone": "Asia/Kolkata"}})
        chain = Chain(steps=[named("fay")], effective_from="2999-06-02")
        await versions.apply_chain(tx, Caller.operator(tx.tenant), "leave", chain)
    for minute, version, approver in ((29, 0, "max"), (30, 1, "fay")):
        async with idle_org.tx(datetime(2999, 6, 1, 18, minute, tzinfo=UTC)) as tx:
            start = Start(request_type="leave", subject=str(minute), requester="eve")
            instance = (await Engine(tx, "leave", start.subject).start(start)).change.instance
        assert (instance.version, instance.tasks[0].assignee) == (version, approver)


async def test_a_draft_routes_nothing_and_a_published_version_never_changes(desk):
    chain, path = {"steps": [named("fay")]}, "/workflows/leave/versions"
    number = ok(await desk.call("ada", "POST", path, chain))["version"]
    assert holders(await desk.start()) == ["max"]
    assert (await desk.call("hana", "POST", f"{path}/{number}/publish")).status_code == 403
    ok(await desk.call("ada", "POST", f"{path}/{number}/publish"))
    assert holders(await desk.start()) == ["fay"]
    assert (await desk.call("ada", "PUT", f"{path}/{number}", chain)).status_code == 409
    assert (await desk.call("ada", "DELETE", f"{path}/{number}")).status_code == 409
    audit = ok(await desk.call("ada", "GET", "/audit"))["items"]
    assert (audit[0]["action"], audit[0]["actor"]) == ("chain.published", "ada")


async def test_a_retired_type_refuses_new_requests_and_finishes_old_ones(desk):
    leave = await desk.start()
    ok(await desk.call("ada", "DELETE", "/workflows/leave"))
    assert "retired" in (await desk.module.post("/instances", json=desk.body())).json()["detail"]
    assert (await desk.decide("max", leave))["status"] == "APPROVED"


async def test_the_preview_gives_a_reason_for_every_person_and_skipped_step(desk):
    await desk.chain(HR, MANAGER | {"condition": "days > 5"})
    body = {"requester": "hana", "context": {"days": 1}}
    first, second = ok(await desk.call("hana", "POST", "/workflows/leave/preview", body))["steps"]
    assert (first["approvers"], first["left_out"]) == (["hugo"], {"hana": "is the requester"})
    assert (second["applies"], second["reason"]) == (False, "The condition `days > 5` is false")
    assert (await desk.call("eve", "POST", "/workflows/leave/preview", body)).status_code == 403


async def test_a_dry_run_finds_who_would_block_fall_back_or_move(desk):
    steps = [{"resolver": "DEPARTMENT_HEAD", "alternates": [named("omar")], "use_fallback": False}]
    draft = ok(await desk.call("ada", "POST", "/workflows/device/versions", {"steps": steps}))
    body = {"context": {}, "version": draft["version"]}
    result = ok(await desk.call("ada", "POST", "/workflows/device/dry-run", body))

    def found(kind):
        return [finding["person"] for finding in result[kind]]

    assert found("blocked") == ["omar"]
    assert found("fallback") == ["ada", "cleo", "dana", "fay", "finn", "hana", "hugo"]
    assert {"person": "eve", "before": [["max"]], "after": [["dana"]]} in result["changed"]
    assert not {"max", "pia"} & set(found("changed"))


async def test_a_chain_is_tried_before_its_request_type_exists(desk):
    trial = {"chain": {"steps": [{"resolver": "REPORTING_MANAGER"}]}}
    path = "/workflows/trip"
    shown = ok(await desk.call("ada", "POST", f"{path}/preview", trial | {"requester": "eve"}))
    assert shown["steps"][0]["approvers"] == ["max"]
    assert ok(await desk.call("ada", "POST", f"{path}/dry-run", trial))["changed"] == []
    assert (await desk.call("ada", "POST", f"{path}/dry-run", {})).status_code == 404


async def test_a_chains_only_faulty_step_is_its_only_error(desk):
    refused = await desk.call("ada", "PUT", "/workflows/trip", {"steps": [{"resolver": "BOSS"}]})
    assert [error["field"] for error in refused.json()["errors"]] == ["steps.0.resolver"]
