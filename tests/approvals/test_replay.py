"""Replaying past requests through a draft: the figures on pure functions, then the route."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from ntf.approvals.chains import Chain
from ntf.approvals.changing import batches, comparison, replaying
from ntf.approvals.changing.comparison import Comparison, PastRequest
from ntf.approvals.tables import instances, tasks, timeline
from ntf.ids import new_id
from ntf.outbox.tables import outbox
from tests.support.cli import ntf
from tests.support.desk import MANAGER, Desk, named, ok
from tests.support.policies import BUDGET, claim, parallel
from tests.support.world import MONDAY, World

PACES = {"max": 2, "fay": 10, "finn": 4, "pia": 30, "dana": 1}


def compare(current, draft, *requests, world=None, paces=PACES):
    world = world or World()
    chains = (Chain.parse({"steps": steps}) for steps in (current, draft))
    found = Comparison("leave", world.registration, *chains, paces)
    for requester, initiator, context in requests or [("eve", "eve", {})]:
        request = PastRequest(new_id(), requester, initiator, None, MONDAY, context)
        found.add(request, *found.route(request, world.facts))
    return found


def loads(found):
    return {one.person: (one.before, one.after) for one in found.load}


@pytest.mark.parametrize(
    ("draft", "hours"),
    [
        ([MANAGER, named("fay")], 12),
        ([named("fay", "finn")], 4),
        ([named("fay", "finn", mode="ALL")], 10),
        ([named("fay", "finn", "pia", mode="QUORUM", quorum=2)], 10),
        ([parallel([MANAGER, named("finn")], named("fay")), named("dana")], 11),
        ([named("hugo")], 4),
    ],
    ids=["in turn", "any", "all", "quorum", "slowest branch", "no pace of their own"],
)
def test_turnaround_follows_each_approvers_pace(draft, hours):
    estimate = compare([MANAGER], draft).turnaround
    assert (estimate.before_hours, estimate.after_hours) == (2, hours)


def test_with_no_past_decision_there_is_no_estimate():
    estimate = compare([MANAGER], [named("fay")], paces={}).turnaround
    assert (estimate.before_hours, estimate.after_hours, estimate.without_pace) == (None, None, 2)


def test_an_approval_that_is_automatic_is_nobodys_task():
    again = named("max", "pia", same_approver="CARRY_OVER")
    found = compare([MANAGER], [MANAGER, again], ("eve", "eve", {}), ("eve", "max", {}))
    assert (loads(found), found.changed.count) == ({"max": (1, 1)}, 0)
    assert (found.outcomes["AUTOMATIC"].before, found.outcomes["AUTOMATIC"].count) == (1, 1)


def test_each_group_of_lines_is_a_task():
    world = World()
    world.has_lines()
    world.heads["sales"] = "dana"
    context = claim(("eng", 20_000), ("sales", 20_000))
    found = compare([MANAGER], [BUDGET], ("eve", "eve", context), world=world)
    assert loads(found) == {"dana": (0, 2), "max": (1, 0)}


def test_what_the_draft_newly_refuses_is_shown_before_what_is_refused_today(monkeypatch):
    monkeypatch.setattr(comparison, "EXAMPLES", 1)
    current, draft = ([MANAGER | {"condition": f"{name} > 1"}] for name in ("days", "hours"))
    found = compare(current, draft, ("eve", "eve", {}), ("pia", "pia", {"days": 2}))
    refused = found.outcomes["REFUSED"]
    assert (refused.before, refused.count, found.changed.count) == (1, 2, 1)
    [example] = refused.examples
    assert (example.requester, "hours" in example.after.reason) == ("pia", True)


@pytest.fixture
async def desk(idle_org):
    return await Desk.open(idle_org)


async def replay(desk, **body):
    return ok(await desk.call("ada", "POST", "/workflows/leave/replay", body))


async def stored(desk):
    async with desk.org.tx() as tx:
        # Signals that were sent leave the outbox a moment later, whatever else happens.
        events = await tx.all(sa.select(outbox).where(outbox.c.kind != "signal"))
        return [events, *[await tx.all(sa.select(table)) for table in (instances, tasks, timeline)]]


async def test_a_replay_counts_real_requests_and_changes_nothing(desk):
    await desk.decide("max", await desk.start())
    await desk.start("pia", context={"days": 4})
    await desk.start("fay", context={"days": 9})
    await desk.start(request_type="overtime")
    steps = [
        MANAGER | {"condition": "days > 3"},
        named("fay", condition="days > 5", use_fallback=False),
    ]
    draft = ok(await desk.call("ada", "POST", "/workflows/leave/versions", {"steps": steps}))
    async with desk.org.tx() as tx:
        await tx.execute(tasks.update().values(created_at=tasks.c.created_at - timedelta(hours=3)))
    before = await stored(desk)

    found = await replay(desk, version=draft["version"])
    assert found == await replay(desk, chain={"steps": steps}, since="2001-01-01")
    assert await stored(desk) == before
    counts = [found[name]["count"] for name in ("changed", "blocked", "refused", "automatic")]
    assert (found["requests"], counts) == (3, [2, 1, 0, 1])
    [blocked] = found["blocked"]["examples"]
    assert blocked["before"]["approvers"] == [["cleo"], ["hana", "hugo"]]
    assert (blocked["requester"], blocked["after"]["approvers"]) == ("fay", [["cleo"], []])
    assert {"person": "max", "before": 1, "after": 0} in found["load"]
    assert found["turnaround"]["after_hours"] == pytest.approx(3, abs=0.1)
    assert found["people"]["fay"] == {"name": "Fay"}
    assert (await replay(desk, since="2999-01-01T00:00:00Z"))["requests"] == 0

    command = ("workflows", "replay", "leave", "--version", draft["version"])
    printed = await ntf(desk.org.runtime, *command, "--tenant", desk.org.tenant)
    assert "Blocked: 1 (today 0)" in printed.stdout


async def test_leavers_are_replayed_and_what_is_left_out_is_counted(desk, monkeypatch):
    monkeypatch.setattr(replaying, "MOST", 2)
    await desk.start("max")
    for person, manager in (("eve", "max"), ("pia", "dana")):
        await desk.decide(manager, await desk.start(person))
        ok(await desk.call("ada", "PUT", f"/people/{person}", {"status": "INACTIVE"}))
    ok(await desk.call("ada", "POST", "/people/pia/erase"))
    found = await replay(desk)
    assert (found["requests"], found["of_leavers"]) == (1, 1)
    assert found["left_out"] == {"erased": 1, "older": 1}
    assert (found["refused"]["count"], found["load"][0]["person"]) == (0, "max")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"version": 1, "chain": {"steps": [MANAGER]}}, 422),
        ({"chain": {"steps": [BUDGET]}}, 422),
        ({"since": "last year"}, 422),
        ({"since": "2027"}, 422),
        ({"version": 9}, 404),
    ],
)
async def test_a_replay_that_makes_no_sense_is_refused(desk, body, status):
    assert (await desk.call("ada", "POST", "/workflows/leave/replay", body)).status_code == status


async def test_a_tenant_has_only_so_many_replays_under_way(desk, monkeypatch):
    monkeypatch.setattr(batches, "MOST_AT_ONCE", 1)
    ours = batches.Batches(desk.org.runtime, desk.org.tenant, None)
    with ours.under_way():
        answer = await desk.call("ada", "POST", "/workflows/leave/replay", {})
    assert (answer.status_code, answer.headers["Retry-After"]) == (429, "5")
    assert (await replay(desk))["requests"] == 0
