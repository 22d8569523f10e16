"""Added approvers: they hold a step up, and never count towards it."""

from itertools import pairwise

import pytest

from ntf.errors import NtfError
from tests.support.desk import HR, MANAGER, named
from tests.support.policies import BUDGET, GRADES, by_limit, claim, parallel

OPEN = MANAGER | {"id": "boss", "can_add": True}
KEEPS = OPEN | {"keep_approval": {"ignore": ["note"]}}


def add(request, actor, person, when, **fields):
    return request.do(actor, "add_approver", person=person, when=when, **fields)


def refusal(attempt, *args, **fields):
    with pytest.raises(NtfError) as caught:
        attempt(*args, **fields)
    return caught.value.code


def leaves(request, person, status="INACTIVE"):
    request.world.change(person, status=status)
    return request.tick()


@pytest.fixture
def graded(world):
    for person, grade in GRADES.items():
        world.set(person, grade=grade)
    return world


def test_the_adder_cannot_approve_until_whoever_comes_before_has(world):
    request = add(world.file(OPEN, HR), "max", "fay", "BEFORE")
    assert refusal(request.do, "max") == "task_waiting"
    assert request.do("fay").holders == ["max"]
    assert request.emitted("ntf.task.resumed")[0]["approvers"] == ["max"]
    assert request.do("max").holders == ["hana", "hugo"]


def test_later_steps_wait_for_whoever_comes_after(world):
    request = add(world.file(OPEN, HR), "max", "fay", "AFTER")
    assert (request.holders, request.entries("APPROVED")[0].actor) == (["fay"], "max")
    assert request.do("fay").holders == ["hana", "hugo"]


@pytest.mark.parametrize("when", ["BEFORE", "AFTER"])
@pytest.mark.parametrize(
    ("verdict", "status"), [("reject", "REJECTED"), ("send_back", "SENT_BACK")]
)
def test_an_added_approver_can_end_the_request(world, when, verdict, status):
    request = add(world.file(OPEN), "max", "fay", when).do("fay", verdict)
    assert (request.status, request.holders) == (status, [])


def test_an_added_approval_does_not_count_towards_a_quorum(world):
    request = world.file(named("hana", "hugo", "pia", mode="QUORUM", quorum=2, can_add=True))
    assert add(request, "hana", "fay", "AFTER").do("fay").holders == ["hugo", "pia"]


@pytest.mark.parametrize(("when", "left"), [("BEFORE", []), ("AFTER", ["fay"])])
def test_a_peers_approval_outruns_only_someone_added_before(world, when, left):
    request = world.file(named("hana", "hugo", "pia", mode="QUORUM", quorum=2, can_add=True))
    add(request, "hana", "fay", when).do("hugo")
    assert (request.do("pia") if when == "BEFORE" else request).holders == left


def test_who_cannot_be_added(world):
    world.change("finn", status="INACTIVE")
    world.delegate("hana", "pia")
    request = world.file(MANAGER, HR | {"can_add": True, "same_approver": "DIFFERENT_PERSON"})
    assert refusal(add, request, "max", "fay", "AFTER") == "cannot_add"
    request.do("max")
    for person in ("eve", "finn", "nobody", "hana", "hugo", "max", "pia"):
        assert refusal(add, request, "pia", person, "AFTER", task_of="hana") == "not_eligible"
    assert refusal(add, request, "fay", "ada", "AFTER", task_of="hana") == "not_an_approver"


def test_five_can_be_added_to_each_revision(world):
    request, line = world.file(OPEN), ["max", "fay", "finn", "hana", "hugo", "pia"]
    for adder, person in pairwise(line):
        add(request, adder, person, "AFTER")
    assert refusal(add, request, "pia", "ada", "AFTER") == "too_many_added"
    assert add(request.do("eve", "edit", context={}), "max", "ada", "AFTER").holders == ["ada"]


@pytest.mark.parametrize("when", ["BEFORE", "AFTER"])
def test_an_added_approver_lends_no_limit(graded, when):
    request = graded.file(by_limit(can_add=True), context={"total": 100_000})
    assert refusal(add, request, "max", "dana", when) == "not_eligible"
    add(request, "max", "cleo", when).do("cleo")
    assert (request.do("max") if when == "BEFORE" else request).holders == ["dana"]


def test_an_added_approver_needs_no_limit(graded):
    request = graded.file(by_limit("FIRST_QUALIFIED", can_add=True), context={"total": 100_000})
    assert add(request, "dana", "fay", "AFTER").do("fay").status == "APPROVED"


def test_an_added_approval_is_not_carried_over(world):
    request = world.file(OPEN, named("fay", same_approver="CARRY_OVER"))
    assert add(request, "max", "fay", "AFTER").do("fay").holders == ["fay"]


def test_an_addition_holds_up_only_its_own_group_and_branch(world):
    world.has_lines()
    world.heads["sales"] = "pia"
    chain = (parallel(BUDGET | {"can_add": True}, [MANAGER, HR]), named("ada"))
    request = world.file(*chain, context=claim(("eng", 1), ("sales", 2)))
    add(request, "pia", "fay", "AFTER").do("dana").do("max").do("hana")
    assert [(task.assignee, task.group.key) for task in request.instance.tasks] == [
        ("fay", "sales")
    ]
    assert request.do("fay").holders == ["ada"]


def test_the_adder_cannot_stand_in_for_whom_they_added(world):
    world.delegate("fay", "max")
    assert refusal(add(world.file(OPEN), "max", "fay", "BEFORE").do, "max", task_of="fay")


def test_the_adders_clock_stops_and_the_added_approver_has_their_own(world):
    request = world.file(OPEN | {"max_levels": 0, "timeout_action": "APPROVE"}).wait(hours=40)
    add(request, "max", "fay", "BEFORE")
    assert request.wait(hours=47).holders == ["fay", "max"]
    assert request.wait(hours=48).holders == ["max"]
    assert request.wait(hours=1).status == "APPROVED"


def test_the_task_returns_when_someone_added_before_leaves(world):
    request = leaves(add(world.file(OPEN), "max", "fay", "BEFORE"), "fay")
    assert request.emitted("ntf.task.resumed")[0]["approved"] is False
    assert request.do("max").status == "APPROVED"


def test_the_step_blocks_when_someone_added_after_leaves(world):
    request = leaves(add(world.file(OPEN), "max", "fay", "AFTER"), "fay")
    assert (request.status, request.holders) == ("BLOCKED", [])
    assert leaves(request, "fay", "ACTIVE").holders == ["fay"]
    assert leaves(request, "fay").do("ada", "assign", to="finn").do("finn").status == "APPROVED"


def test_the_wait_follows_a_reassignment(world):
    request = add(world.file(OPEN), "max", "fay", "BEFORE")
    request.do("ada", "reassign", task_of="fay", to="finn")
    assert {task.waiting_for for task in request.instance.tasks} == {"finn", None}
    assert request.do("finn").do("max").status == "APPROVED"


def test_an_approval_is_kept_only_if_whoever_came_after_had_approved(world):
    request = add(world.file(KEEPS, HR), "max", "fay", "AFTER")
    assert request.do("eve", "edit", context={"note": "a"}).holders == ["max"]
    add(request, "max", "fay", "AFTER").do("fay")
    assert request.do("eve", "edit", context={"note": "b"}).holders == ["hana", "hugo"]


def test_a_delegates_approval_is_not_kept_past_someone_who_was_added_in_turn(world):
    world.delegate("max", "pia")
    request = add(add(world.file(KEEPS), "max", "fay", "BEFORE"), "fay", "finn", "AFTER")
    request.do("pia", task_of="max").do("eve", "edit", context={"note": "a"})
    assert (request.status, request.holders) == ("RUNNING", ["max"])


@pytest.mark.parametrize("when", ["BEFORE", "AFTER"])
def test_an_edit_that_clears_an_added_approvers_cut_opens_their_step_again(world, when):
    world.has_lines()
    request = world.file(KEEPS | {"can_adjust": True}, HR, context=claim(("eng", 900)))
    add(request, "max", "fay", when).do("fay", lines=[{"id": "a", "amount": 100}])
    if when == "BEFORE":
        request.do("max")
    request.do("eve", "edit", context=claim(("eng", 900), note="a"))
    assert (request.instance.approved_amount, request.holders) == (900, ["max"])


def test_an_added_approval_bars_its_giver_from_a_later_step_after_a_move_too(world):
    strict = HR | {"same_approver": "DIFFERENT_PERSON"}
    request = add(world.file(OPEN, strict), "max", "hana", "AFTER").do("hana")
    assert request.holders == ["hugo"]
    assert request.move(OPEN, strict, named("ada")).move(OPEN, strict).holders == ["hugo"]


def test_whoever_approved_first_cannot_stand_in_for_the_adder_after_a_move(world):
    world.delegate("max", "fay")
    request = add(world.file(OPEN), "max", "fay", "BEFORE").do("fay")
    assert request.move(OPEN, HR).able == ["max"]


@pytest.mark.parametrize("when", ["BEFORE", "AFTER"])
def test_a_move_takes_added_approvers_along(world, when):
    request = add(world.file(OPEN), "max", "fay", when)
    before = [(task.id, task.waiting_for) for task in request.instance.tasks]
    assert [(task.id, task.waiting_for) for task in request.move(OPEN, HR).instance.tasks] == before


def test_a_move_never_frees_an_approval_of_its_condition(world):
    request = add(world.file(OPEN), "max", "fay", "AFTER")
    assert refusal(request.move, HR, OPEN) == "added_approver_waiting"
