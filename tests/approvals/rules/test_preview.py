import pytest

from ntf.approvals.chains import Chain
from ntf.approvals.rules.preview import steps_ahead
from tests.support.desk import MANAGER, named
from tests.support.previews import assert_preview_comes_true

HEAD = {"resolver": "DEPARTMENT_HEAD"}
OTHER = {"same_approver": "DIFFERENT_PERSON"}


@pytest.mark.parametrize(
    ("steps", "types", "expected"),
    [
        ([MANAGER], None, [(["max"], ["dana"])]),
        ([MANAGER], ("claim",), [(["max"], [])]),
        ([MANAGER, HEAD | OTHER], None, [(["max"], ["dana"]), (["hana", "hugo"], [])]),
        ([MANAGER, named("max") | OTHER], None, [(["max"], ["dana"]), (["max"], [])]),
        ([named("max", "dana", mode="ALL")], None, [(["max", "dana"], ["dana"])]),
        ([named("dana", mode="QUORUM", quorum=2)], None, [(["dana"], [])]),
    ],
)
def test_a_preview_knows_which_seats_filing_as_a_delegate_fills(world, steps, types, expected):
    world.delegate("max", "dana", types)
    chain = Chain.parse({"steps": steps, "on_behalf_mode": "UP_TO_ACTOR_LEVEL"})

    previewed = world.preview(chain, initiator="dana")

    assert [(step.approvers, step.automatic) for step in previewed] == expected
    assert_preview_comes_true(world, chain=chain, initiator="dana")


def test_the_steps_ahead_go_by_who_really_approved(world):
    world.delegate("max", "dana")
    request = world.file(MANAGER, named("fay"), HEAD | OTHER).do("dana", task_of="max")

    [ahead] = steps_ahead(request.instance, request.chain, world.facts)

    assert (ahead.approvers, ahead.left_out) == (
        ["hana", "hugo"],
        {"dana": "approved an earlier step"},
    )
