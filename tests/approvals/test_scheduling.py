"""Versions that are published for a later day."""

from datetime import UTC, datetime

from ntf.access.permissions import Caller
from ntf.approvals.chains import Chain
from ntf.approvals.setup import versions
from tests.support.cli import ntf
from tests.support.desk import holders, named, ok

LATER, THEN = "2999-01-01", datetime(2999, 1, 2, tzinfo=UTC)
VERSIONS = "/workflows/leave/versions"


async def draft(desk, approver, **options):
    return ok(await desk.call("ada", "POST", VERSIONS, {"steps": [named(approver)], **options}))


async def publish(desk, number, **choice):
    return ok(await desk.call("ada", "POST", f"{VERSIONS}/{number}/publish", params=choice))


async def in_force_then(desk):
    async with desk.org.tx(THEN) as tx:
        return (await versions.chain_of(tx, "leave"))[0]


async def test_a_cancelled_version_never_comes_into_force(desk):
    await desk.chain(named("fay"), effective_from=LATER)
    assert (await desk.call("hana", "POST", f"{VERSIONS}/2/cancel")).status_code == 403
    assert await in_force_then(desk) == 2

    for _ in range(2):
        assert ok(await desk.call("ada", "POST", f"{VERSIONS}/2/cancel"))["status"] == "CANCELLED"

    assert await in_force_then(desk) == 1
    again = await desk.call("ada", "POST", f"{VERSIONS}/2/publish")
    assert (again.status_code, again.json()["code"]) == (409, "version_cancelled")
    audit = ok(await desk.call("ada", "GET", "/audit", params={"action": "chain.cancelled"}))
    assert [(e["actor"], e["details"]) for e in audit["items"]] == [("ada", {"version": 2})]
    rescheduled = await desk.chain(named("fay"), effective_from=LATER)
    assert rescheduled["scheduled"] == [{"version": 3, "effective_on": LATER}]


async def test_only_a_scheduled_version_can_be_cancelled(desk):
    await draft(desk, "fay")
    for number in (1, 2):
        refused = await desk.call("ada", "POST", f"{VERSIONS}/{number}/cancel")
        assert (refused.status_code, refused.json()["code"]) == (409, "not_scheduled")


async def test_publishing_keeps_or_cancels_what_would_replace_it_and_warns_if_not_told(desk):
    await desk.chain(named("fay"), effective_from=LATER)
    for approver in ("pia", "dana", "finn"):
        await draft(desk, approver)

    [warning] = (await publish(desk, 3))["warnings"]
    assert "Version 2" in warning and LATER in warning
    assert (holders(await desk.start()), await in_force_then(desk)) == (["pia"], 2)
    assert (await publish(desk, 4, scheduled="keep"))["warnings"] == []
    assert await in_force_then(desk) == 2
    assert (await publish(desk, 5, scheduled="cancel"))["warnings"] == []
    assert await in_force_then(desk) == 5


async def test_a_version_that_comes_first_or_is_overridden_is_no_cause_for_warning(desk):
    await desk.chain(named("fay"), effective_from=LATER)
    corrected = await desk.chain(named("finn"), effective_from=LATER)
    await draft(desk, "pia", effective_from="2999-06-01")
    await publish(desk, 4, scheduled="cancel")

    workflow = ok(await desk.call("ada", "GET", "/workflows/leave"))
    assert corrected["warnings"] == []
    assert [later["version"] for later in workflow["scheduled"]] == [3, 4]


async def test_applying_a_chain_that_has_since_been_replaced_publishes_it_again(desk):
    await desk.chain(named("fay"), effective_from=LATER)
    assert (await desk.chain(named("pia")))["warnings"]

    async with desk.org.tx(THEN) as tx:
        chain = Chain(steps=[named("pia")])
        applied = await versions.apply_chain(tx, Caller.operator(tx.tenant), "leave", chain)

    assert (applied.changed, await in_force_then(desk)) == (True, 4)


async def test_the_command_warns_of_a_scheduled_version_and_cancels_it(desk, tmp_path):
    async def workflows(*arguments):
        return await ntf(desk.org.runtime, "workflows", *arguments, "--tenant", desk.org.tenant)

    await desk.chain(named("fay"), effective_from=LATER)
    await desk.chain(named("finn"), effective_from="2999-01-02")
    file = tmp_path / "leave.yaml"
    file.write_text("request_type: leave\nsteps: [{resolver: DEPARTMENT_HEAD}]")

    await workflows("cancel", "leave", "3")
    warned = (await workflows("apply", file)).stderr
    assert "Version 2 of leave is scheduled" in warned and "Version 3" not in warned
    assert (await workflows("apply", file, "--scheduled", "cancel")).stderr == ""
    assert await in_force_then(desk) == 4
