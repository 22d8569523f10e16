"""The reports read what the real engine writes."""

from ntf.approvals.tables import timeline
from tests.support.desk import MANAGER, Desk, named, ok
from tests.support.policies import parallel


async def test_each_kind_of_automatic_decision_is_reported_with_its_cause(org):
    desk = await Desk.open(org)
    late = {"escalate_after_hours": 0.0001, "max_levels": 0, "timeout_action": "REJECT"}
    await desk.chain(MANAGER | late, key="device")
    await desk.chain(MANAGER | {"condition": "days > 5"}, key="overtime")
    timed_out = await desk.start("eve", "device")
    await desk.start("eve", "overtime")
    await desk.start("eve", initiator="max")
    await desk.decide("dana", await desk.start("max", "claim", context={"amount": 30_000}))
    await desk.until(timed_out, lambda instance: instance["status"] == "REJECTED")

    found = ok(await desk.call("ada", "GET", "/reports/auto-approvals"))

    assert {(d["request_type"], d["cause"], d["decision"], d["actor"]) for d in found["items"]} == {
        ("device", "TIMEOUT", "REJECTED", None),
        ("overtime", "NO_STEP", "APPROVED", None),
        ("leave", "ON_BEHALF", "APPROVED", "max"),
        ("claim", "CARRY_OVER", "APPROVED", "dana"),
    }
    assert list(found["by_cause"].values()) == [1, 1, 1, 1]


async def test_carry_over_is_told_from_cover_whatever_the_timeline_calls_them(org):
    desk = await Desk.open(org)
    carries = MANAGER | {"same_approver": "CARRY_OVER"}
    await desk.chain(carries, MANAGER, carries)
    await desk.start(initiator="max")
    async with org.tx() as tx:
        written = await tx.all(timeline.select().where(timeline.c.auto).order_by(timeline.c.seq))
        await tx.execute(timeline.update().values(reason="Reworded"))

    found = ok(await desk.call("ada", "GET", "/reports/auto-approvals"))

    assert [entry.reason.split()[0] for entry in written] == ["Filed", "Filed", "Carried"]
    assert {d["step"]: d["cause"] for d in found["items"]} == {
        1: "ON_BEHALF",
        2: "ON_BEHALF",
        3: "CARRY_OVER",
    }


async def test_causes_hold_through_branches_and_moves_and_a_kept_approval_is_none(idle_org):
    desk = await Desk.open(idle_org)
    first, last = named("dana", id="first"), named("omar", id="last")
    carries = named("dana", id="carries", same_approver="CARRY_OVER")
    await desk.chain(parallel(carries, first), last)
    started = await desk.start()
    (task,) = (task for task in await desk.inbox("dana") if task["step_id"] == "first")
    ok(await desk.call("dana", "POST", f"/tasks/{task['id']}/approve"))
    await desk.chain(first, named("dana", id="added", same_approver="CARRY_OVER"), last)
    version = ok(await desk.call("ada", "GET", "/workflows/leave"))["version"]
    ok(
        await desk.call(
            "ada", "POST", f"/workflows/leave/versions/{version}/move", {"comment": "x"}
        )
    )

    found = ok(await desk.call("ada", "GET", "/reports/auto-approvals"))

    assert "KEPT" in [entry["kind"] for entry in (await desk.get(started))["timeline"]]
    assert [(d["step"], d["cause"]) for d in found["items"]] == [
        (2, "CARRY_OVER"),
        (1, "CARRY_OVER"),
    ]
    waits = ok(await desk.call("ada", "GET", "/reports/turnaround"))["by_approver"]
    assert [(wait["key"], wait["count"]) for wait in waits] == [("dana", 1)]


async def test_turnaround_counts_an_approval_but_not_a_withdrawal_or_an_instant_one(org):
    desk = await Desk.open(org)
    await desk.decide("max", await desk.start())
    ok(await desk.module.post(f"/instances/{(await desk.start())['id']}/withdraw"))
    await desk.start(initiator="max")

    found = ok(await desk.call("ada", "GET", "/reports/turnaround"))

    assert found["overall"]["count"] == 1
    assert [(row["key"], row["count"]) for row in found["by_approver"]] == [("max", 1)]
