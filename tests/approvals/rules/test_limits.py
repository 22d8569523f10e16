import pytest

from ntf.approvals.chains import Chain
from ntf.errors import Forbidden, Invalid
from tests.support.desk import MANAGER, named
from tests.support.policies import by_limit


def asked_in_turn(request):
    asked = []
    while request.holders:
        asked += request.holders
        request.do(request.holders[0])
    return asked


@pytest.mark.parametrize(
    ("ask", "total", "asked"),
    [
        (None, 25_000, ["max"]),
        (None, 25_000.01, ["max", "dana"]),
        (None, 500_000, ["max", "dana", "cleo"]),
        ("FIRST_QUALIFIED", 100_000, ["dana"]),
    ],
)
def test_it_climbs_to_the_first_limit_that_covers_the_amount(world, ask, total, asked):
    request = world.file(by_limit(ask), context={"total": total})
    assert world.preview(request.chain, context={"total": total})[0].approvers == asked
    assert (asked_in_turn(request), request.status) == (asked, "APPROVED")


def test_the_requesters_own_limit_never_counts(world):
    assert world.file(by_limit(), by="dana", context={"total": 5}).holders == ["cleo"]


def test_a_field_can_be_the_limit_and_amounts_add_up_exactly(world):
    world.set("max", most=0.3)
    step = {"resolver": "APPROVAL_LIMIT", "resolver_args": {"amount": "a + b + c", "field": "most"}}
    assert world.file(step, context={"a": 0.1, "b": 0.2, "c": 0}).do("max").status == "APPROVED"


@pytest.mark.parametrize("total", [50_001, 50_001.0])
def test_dividing_a_whole_amount_drops_no_fraction(world, total):
    step = by_limit("FIRST_QUALIFIED")
    step["resolver_args"]["amount"] = "total / 2"
    assert world.file(step, context={"total": total}).holders == ["dana"]


@pytest.mark.parametrize("total", ["100", None, True])
def test_an_amount_that_is_no_number_refuses_the_start(world, total):
    with pytest.raises(Invalid, match=r"context\.total: must give a number"):
        world.file(by_limit(), context={"total": total})


def test_with_nobody_qualified_it_blocks_and_gives_no_figure(world):
    request = world.file(by_limit(), context={"total": 2_000_000})
    assert (request.status, request.holders) == ("BLOCKED", [])
    assert "limit" in request.instance.blocked_reason
    assert not any(word in entry.reason for entry in request.timeline[1:] for word in ("VP", "000"))
    with pytest.raises(Invalid, match="limit below"):
        request.do("ada", "assign", to="fay")
    world.set("hana", grade="VP")
    assert request.tick().status == "BLOCKED"


def test_an_alternate_or_the_fallback_needs_the_limit(world):
    world.set("cleo", grade="M1")
    world.set("hugo", grade="VP")
    step = by_limit(alternates=[named("fay")])
    assert world.file(step, context={"total": 500_000}).holders == ["hugo"]


def test_only_the_last_seat_needs_a_limit_to_be_reassigned_or_escalated(world):
    escalating = {"escalate_to": "SPECIFIC_USER", "escalate_args": {"people": ["pia", "cleo"]}}
    request = world.file(by_limit(**escalating), context={"total": 100_000})
    assert request.do("ada", "reassign", task_of="max", to="fay").do("fay").holders == ["dana"]
    with pytest.raises(Invalid, match="limit below"):
        request.do("ada", "reassign", task_of="dana", to="finn")
    assert request.wait(hours=48).holders == ["cleo", "dana"]


def test_a_delegate_acts_with_the_delegators_limit(world):
    world.delegate("max", "cleo")
    world.delegate("dana", "finn")
    request = world.file(by_limit(), context={"total": 100_000}).do("cleo", task_of="max")
    assert request.holders == ["dana"]
    assert request.do("finn", task_of="dana").status == "APPROVED"


def test_the_manager_with_the_limit_is_not_passed_over_for_having_stood_in(world):
    world.delegate("max", "cleo")
    request = world.file(by_limit(), context={"total": 500_000}).do("cleo", task_of="max")
    assert (asked_in_turn(request), request.status) == (["dana"], "APPROVED")


def test_the_limit_that_counts_is_the_one_at_the_moment_of_deciding(world):
    climbing, direct = (
        world.file(by_limit(ask), context={"total": 100}) for ask in (None, "FIRST_QUALIFIED")
    )
    world.set("max", grade="intern")
    assert climbing.do("max").holders == ["dana"]
    with pytest.raises(Forbidden, match="limit below"):
        direct.do("max")
    world.set("max", grade="VP")
    assert climbing.tick().holders == ["dana"], "no change in the directory completes a step"


def test_carry_over_and_cover_do_not_lift_the_limit(world):
    big = {"total": 100_000}
    carried = world.file(MANAGER, by_limit(same_approver="CARRY_OVER"), context=big)
    assert carried.do("max").holders == ["dana"]
    for initiator, left in (("max", ["dana"]), ("hana", ["max"]), ("dana", [])):
        covered = world.file(by_limit(), initiator=initiator, context=big, on_behalf_mode="FULL")
        assert covered.holders == left


@pytest.mark.parametrize(
    "step",
    [
        by_limit(timeout_action="APPROVE"),
        by_limit(mode="ALL"),
        MANAGER
        | {"name": "line", "alternates": [{k: v for k, v in by_limit().items() if k != "id"}]},
    ],
)
def test_a_step_that_could_get_round_its_limit_is_refused_by_name(step):
    with pytest.raises(Invalid, match="'line'"):
        Chain.parse({"steps": [step]})
