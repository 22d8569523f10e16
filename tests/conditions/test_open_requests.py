"""A request that an earlier release let in can finish, though its start would be refused now."""

import pytest

from ntf.approvals.chains import Chain
from ntf.approvals.rules.state import Kind
from ntf.errors import Invalid
from tests.support.desk import MANAGER, named
from tests.support.world import World

STORED = {"amount": "6000", "limit": "900", "grade": "A"}


def under_way(condition):
    """As it was stored: the condition counted as false, so Fay is not to be asked."""
    steps = [MANAGER, named("fay", condition="false"), named("hana")]
    request = World().file(*steps, context=STORED)
    steps[1] = named("fay", condition=condition)
    request.chain = Chain.parse({"steps": steps})
    return request


def test_it_keeps_its_steps_through_ticks_and_rerouting():
    request = under_way("amount > limit").wait(hours=25)
    request.world.change("eve", manager="dana")
    assert request.tick().do("dana").do("hana").status == "APPROVED"


@pytest.mark.parametrize(
    ("condition", "context"),
    [
        ("amount > limit", None),
        ("amount > limit", STORED | {"note": "Receipt attached"}),
        ("grade > 'B'", STORED | {"grade": "C"}),
    ],
)
def test_on_resubmission_a_step_that_cannot_be_judged_is_asked(condition, context):
    request = under_way(condition).do("max", "send_back").do("eve", "resubmit", context=context)
    assert "cannot be judged" in request.entries(Kind.REVISED)[0].reason
    assert request.do("max").do("fay").do("hana").status == "APPROVED"


def test_what_the_requester_changes_must_be_sound():
    request = under_way("amount > limit")
    with pytest.raises(Invalid, match=r"context\.amount: is text"):
        request.do("eve", "edit", context=STORED | {"amount": "7000"})
    request.do("eve", "edit", context={"amount": 600, "limit": 900})
    assert request.do("max").holders == ["hana"]
