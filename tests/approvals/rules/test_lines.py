import pytest

from ntf.errors import Invalid
from tests.support.desk import named
from tests.support.policies import BUDGET, claim

CLAIM = claim(("eng", 0.1), ("sales", 500), ("eng", 0.2), ("office", 40))
FINANCE = named("fay", can_adjust=True)


@pytest.fixture(autouse=True)
def lines(world):
    world.has_lines()


def cut(**amounts):
    return [{"id": id, "amount": amount} for id, amount in amounts.items()]


def test_each_group_has_its_own_approver_at_the_same_time(world):
    request = world.file(BUDGET | {"condition": "group.amount != 40"}, FINANCE, context=CLAIM)
    shares = {task.assignee: (task.group.key, task.group.amount) for task in request.instance.tasks}
    assert shares == {"dana": ("eng", 0.3), "pia": ("sales", 500)}
    assert [entry.group.key for entry in request.entries("SKIPPED")] == ["office"]
    assert request.do("pia").holders == ["dana"]
    assert request.do("dana").holders == ["fay"]
    shown = world.preview(request.chain, context=CLAIM)[0]
    assert (shown.approvers, len(shown.groups)) == (["dana", "pia"], 3)


@pytest.mark.parametrize(
    ("context", "said"),
    [
        ({}, "context.lines: is required"),
        (claim(), "at least one line"),
        (claim(("eng", 1), (None, 1)), "context.lines.1.centre"),
        (claim(("eng", 1), (4100, 1)), "same kind"),
        (claim(("eng", 1), ("Eng ", 1)), "context.lines.1.centre: is spelt 'eng'"),
        (claim(("egn", 1)), "no department 'egn'"),
        (claim(*((f"c{n}", 1) for n in range(51))), "limit of 50 groups"),
        ({"lines": [{"id": "a", "centre": "eng", "amount": "5"}]}, "context.lines.0.amount"),
        ({"lines": claim(("eng", 1))["lines"] * 2}, "context.lines.1.id"),
    ],
)
def test_lines_that_cannot_be_routed_refuse_the_start(world, context, said):
    with pytest.raises(Invalid, match=said):
        world.file(BUDGET, context=context)


def test_cuts_add_up_exactly_and_reach_the_callback(world):
    request = world.file(BUDGET | {"can_adjust": True}, FINANCE, context=CLAIM)
    request.do("pia", lines=cut(b=400)).do("dana").do("omar").do("fay", lines=cut(b=0, d=39.9))
    assert (request.instance.approved_amount, request.instance.context) == (40.2, CLAIM)
    owed = request.instance.callbacks[0].approved_lines
    assert [(line.claimed, line.approved) for line in owed][1::2] == [(500, 0), (40, 39.9)]
    assert request.emitted("ntf.instance.completed")[0]["approved_amount"] == 40.2
    assert [len(event["lines"]) for event in request.emitted("ntf.instance.adjusted")] == [1, 2]


@pytest.mark.parametrize(
    ("said", "problem"),
    [
        ({"lines": cut(a=0, c=0.21)}, "cannot go up"),
        ({"lines": cut(a=0, b=1)}, "another approver's share"),
        ({"lines": cut(a=0, z=1)}, "no line 'z'"),
        ({"lines": cut(a=0) * 2}, "twice"),
        ({"lines": cut(a=0), "comment": " "}, "comment: is required"),
    ],
)
def test_one_bad_line_refuses_the_whole_decision(world, said, problem):
    request = world.file(BUDGET | {"can_adjust": True}, context=CLAIM)
    with pytest.raises(Invalid, match=problem):
        request.do("dana", **said)
    assert ("dana" in request.holders, request.instance.approved_amount) == (True, 540.3)


def test_a_cut_needs_both_the_step_and_the_type_to_allow_it(world):
    by_step = world.file(named("fay"), context=CLAIM)
    world.has_lines(adjustable=False)
    for request in (by_step, world.file(FINANCE, context=CLAIM)):
        with pytest.raises(Invalid, match="cannot be cut"):
            request.do("fay", lines=cut(a=0))


def test_a_later_approver_cannot_undo_a_cut_and_a_rejection_approves_nothing(world):
    request = world.file(FINANCE, named("finn", can_adjust=True), context=CLAIM)
    with pytest.raises(Invalid, match="stands at 100"):
        request.do("fay", lines=cut(b=100)).do("finn", lines=cut(b=500))
    assert request.do("finn", "reject").instance.approved_amount is None
