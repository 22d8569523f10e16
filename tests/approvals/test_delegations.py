from datetime import UTC, date, datetime, timedelta

import pytest

from ntf.approvals.background.delegations import announce_delegations
from ntf.approvals.commands import Command, Start
from ntf.approvals.delegations import operations as delegations
from ntf.approvals.delegations.models import DelegationInput
from ntf.approvals.reading import inbox
from ntf.approvals.setup.request_types import ensure_registered
from ntf.approvals.writing.engine import Engine
from ntf.directory.tables import people
from ntf.notices.tables import notices as notice_rows
from ntf.outbox.entries import Entry
from tests.support.desk import Desk, ok
from tests.support.notices import Desk as NoticeDesk
from tests.support.waiting import eventually


def day(offset):
    return str(datetime.now(UTC).date() + timedelta(days=offset))


def grant(delegate, first=-1, last=5, **fields):
    return {"delegate": delegate, "starts_on": day(first), "ends_on": day(last), **fields}


async def test_a_delegate_takes_over_a_waiting_task_and_hands_it_back(desk):
    leave = await desk.start()
    delegation = ok(await desk.call("max", "POST", "/delegations", grant("pia")))
    [task] = await desk.inbox("pia")
    assert (task["assignee"], task["acting_for"]) == ("max", "max")
    [told] = await eventually(lambda: desk.events("ntf.task.delegated"))
    assert (told["task_id"], told["approvers"]) == (task["id"], ["pia"])

    ok(await desk.call("max", "DELETE", f"/delegations/{delegation['id']}"))
    assert await desk.inbox("pia") == []
    assert (await desk.call("pia", "POST", f"/tasks/{task['id']}/approve")).status_code == 404
    assert (await desk.decide("max", leave))["status"] == "APPROVED"


async def test_a_second_hop_can_act_and_a_grant_that_closes_the_circle_is_refused(desk):
    ok(await desk.call("max", "POST", "/delegations", grant("pia")))
    ok(await desk.call("ada", "POST", "/delegations", grant("dana", delegator="pia")))
    refused = await desk.call("dana", "POST", "/delegations", grant("max"))
    assert "dana → max → pia → dana" in refused.json()["detail"]
    ok(await desk.call("dana", "POST", "/delegations", grant("max", first=6, last=7)))

    leave = await desk.start()
    assert [task["via"] for task in await desk.inbox("dana")] == [["pia"]]
    entry = next(
        e for e in (await desk.decide("dana", leave))["timeline"] if e["kind"] == "APPROVED"
    )
    assert (entry["actor"], entry["acting_for"], entry["via"]) == ("dana", "max", ["pia"])


async def test_the_requester_cannot_use_her_managers_delegation(desk):
    ok(await desk.call("max", "POST", "/delegations", grant("eve")))
    [task] = (await desk.start())["tasks"]
    assert await desk.inbox("eve") == []
    assert (await desk.call("eve", "POST", f"/tasks/{task['id']}/approve")).status_code == 403


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (grant("pia", 3, 2), 422, "is before starts_on"),
        (grant("pia", 10, 70), 422, "61 days"),
        (grant("pia", -9, -3), 422, "in the past"),
        (grant("max"), 422, "is the delegator"),
        (grant("finn"), 422, "finn is not active"),
        (grant("nobody"), 422, "no person 'nobody'"),
        (grant("pia", request_types=["leve"]), 422, "did you mean 'leave'"),
        (grant("pia", 5, 6), 422, "overlaps"),
        (grant("pia", delegator="dana"), 403, "ntf.delegation.manage"),
    ],
)
async def test_a_bad_delegation_is_refused_with_its_cause(idle_org, body, status, cause):
    desk = await Desk.open(idle_org)
    ok(await desk.call("ada", "PUT", "/people/finn", {"status": "INACTIVE"}))
    ok(await desk.call("max", "POST", "/delegations", grant("fay", 5, 5)))
    refused = await desk.call("max", "POST", "/delegations", body)
    assert refused.status_code == status
    assert cause in refused.json()["detail"]


async def test_one_day_runs_from_midnight_to_midnight_in_the_delegators_zone(idle_org):
    begins = datetime(2030, 6, 1, 18, 30, tzinfo=UTC)
    moment, one_day = timedelta(microseconds=1), timedelta(days=1)
    async with idle_org.tx(begins - one_day) as tx:
        await tx.execute(people.update().where(people.c.id == "max"), {"timezone": "Asia/Kolkata"})
        await ensure_registered(tx, "leave")
        await Engine(tx, "leave", "s").start(
            Start(request_type="leave", subject="s", requester="eve")
        )
        days = {"starts_on": date(2030, 6, 2), "ends_on": date(2030, 6, 2)}
        given = DelegationInput(delegate="pia", **days)
        saved = await delegations.create_delegation(tx, idle_org.caller("max"), given)

    desk, seen = Desk(idle_org, None), []
    for now in (begins - moment, begins, begins + one_day - moment, begins + one_day):
        async with idle_org.tx(now) as tx:
            await announce_delegations(
                None, tx, [Entry(saved.id, {"id": str(saved.id)}, None, now)]
            )
            tasks = await inbox.list_tasks(tx, idle_org.caller("pia"), inbox.TaskFilter())
        seen.append((len(tasks.items), len(await desk.events("ntf.delegation.started"))))
    assert seen == [(0, 0), (1, 1), (1, 1), (0, 1)]

    async with idle_org.tx(begins + one_day) as tx:
        late = await Engine(tx, "leave", "s").act(Command(command="approve", actor="pia"))
    assert late.refusal["code"] == "not_an_approver"


async def test_a_leavers_delegation_does_not_return_with_them(desk):
    delegation = ok(await desk.call("max", "POST", "/delegations", grant("pia")))
    ok(await desk.call("ada", "PUT", "/people/pia", {"status": "INACTIVE"}))

    async def revoked():
        found = ok(await desk.call("max", "GET", f"/delegations/{delegation['id']}"))
        return found["status"] == "REVOKED"

    assert await eventually(revoked)


async def test_a_delegate_who_comes_too_late_is_told_who_decided(desk):
    ok(await desk.call("max", "POST", "/delegations", grant("pia")))
    leave = await desk.decide("max", await desk.start())
    path = f"/tasks/{leave['tasks'][0]['id']}/approve"
    late = await desk.call("pia", "POST", path)
    assert (late.status_code, late.json()["closed_by"]) == (409, "max")
    assert (await desk.call("fay", "POST", path)).status_code == 404


async def after_a_change(org, before, change):
    """What Max and Pia are told once `change` is made to his delegation, and its audit entries."""
    desk, notices = await Desk.open(org), NoticeDesk(org, None)
    path = f"/delegations/{ok(await desk.call('max', 'POST', '/delegations', before))['id']}"
    person, method, other_path, body = change
    for _ in range(2):  # A repeat tells nobody again.
        ok(await desk.call(person, method, other_path or path, body))
        async with org.tx() as tx:
            await delegations.revoke_those_of_leavers(tx)
    await notices.relay()
    async with org.tx() as tx:
        told = {row.recipient: row.body for row in await tx.all(notice_rows.select())}
        assert len(await tx.all(notice_rows.select())) == len(told)
    log = ok(await desk.call("ada", "GET", "/audit", params={"action": "delegation"}))["items"]
    return told, log


LEFT = {"status": "INACTIVE"}


@pytest.mark.parametrize("before", [grant("pia"), grant("pia", 3, 5)], ids=["active", "scheduled"])
@pytest.mark.parametrize(
    ("change", "losers", "words", "actor", "reason"),
    [
        (("ada", "PUT", "/people/pia", LEFT), "max", "Pia is no", "service:ntf", "DELEGATE_LEFT"),
        (("ada", "PUT", "/people/max", LEFT), "pia", "Max is no", "service:ntf", "DELEGATOR_LEFT"),
        (("max", "DELETE", None, None), "pia", "early. It was revoked.", "max", "REVOKED"),
        (("ada", "DELETE", None, None), "max pia", "It was revoked", "ada", "REVOKED"),
        (("max", "PUT", None, grant("fay")), "pia", "Someone else", "max", None),
        (("ada", "PUT", None, grant("pia", -1, 4)), "max pia", "less than before", "ada", None),
        (("max", "PUT", None, grant("pia", 4, 9)), "pia", "less than before", "max", None),
        (
            ("max", "PUT", None, grant("pia", request_types=["leave"])),
            *("pia", "(only leave)", "max", None),
        ),
    ],
)
async def test_whoever_loses_a_delegation_early_is_told_and_it_is_audited(
    idle_org, before, change, losers, words, actor, reason
):
    told, [latest, *_] = await after_a_change(idle_org, before, change)

    assert sorted(told) == losers.split()
    assert all(words in body for body in told.values()), told
    assert (latest["actor"], latest["details"].get("reason")) == (actor, reason)


async def test_a_change_that_takes_nothing_away_reports_no_loss(idle_org):
    before = grant("pia", -5, 5, request_types=["leave"])
    told, _ = await after_a_change(idle_org, before, ("ada", "PUT", None, grant("pia", -1, 9)))
    assert told == {}
