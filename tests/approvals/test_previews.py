from uuid import UUID

from ntf.approvals.setup.previews import upcoming_steps
from tests.approvals.test_delegations import grant
from tests.support.desk import MANAGER, holders, named, ok


async def test_preview_steps_ahead_and_real_route_agree_when_a_delegate_files(desk):
    head = {"resolver": "DEPARTMENT_HEAD", "same_approver": "DIFFERENT_PERSON"}
    await desk.chain(named("fay"), MANAGER, head, on_behalf_mode="UP_TO_ACTOR_LEVEL")
    ok(await desk.call("max", "POST", "/delegations", grant("dana", request_types=["leave"])))
    asked = {"requester": "eve", "initiator": "dana", "context": {"days": 2}}

    previewed = ok(await desk.call("dana", "POST", "/workflows/leave/preview", asked))["steps"]
    leave = await desk.start(initiator="dana")
    async with desk.org.tx() as tx:
        ahead = await upcoming_steps(tx, desk.org.caller("eve"), UUID(leave["id"]))

    assert [step["automatic"] for step in previewed] == [[], ["dana"], []]
    assert [vars(step) for step in ahead] == previewed[1:]
    assert holders(await desk.decide("fay", leave)) == previewed[2]["approvers"] == ["hana", "hugo"]


async def test_a_draft_can_be_dry_run_with_a_request_that_the_chain_in_force_refuses(desk):
    await desk.chain(MANAGER | {"condition": "Days > 1"}, key="trip")
    draft = {"chain": {"steps": [MANAGER | {"condition": "days > 1"}]}, "context": {"days": 2}}

    found = ok(await desk.call("ada", "POST", "/workflows/trip/dry-run", draft))

    assert {"person": "eve", "before": [], "after": [["max"]]} in found["changed"]
