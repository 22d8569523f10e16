"""Approvals that outlive an edit, or a move to another version."""

import pytest

from ntf.approvals.chains import KeepApproval
from ntf.approvals.rules.commands.keeping import harmless
from ntf.errors import Conflict, Forbidden, Invalid
from tests.support.desk import MANAGER, named
from tests.support.policies import by_limit, claim, parallel

KEEP = {"keep_approval": {"ignore": ["note"], "lower": ["total", "lines.amount"]}}
FAY, PIA = named("fay", id="finance"), named("pia", id="peer")
FIRST = {"total": 100, "note": "Txai"}


@pytest.mark.parametrize(
    ("new", "kept"),
    [
        (claim(("eng", 5), flag=1, note="new"), True),
        (claim(("eng", 4.5), flag=1.0), True),
        (claim(("eng", 6), flag=1), False),
        (claim(("sales", 5), flag=1), False),
        (claim(("eng", 5), ("eng", 0), flag=1), False),
        (claim(("eng", 5), flag=True), False),
        (claim(("eng", 5)), False),
        (claim(("eng", 5), flag=1, more=None), False),
        (claim(("eng", 5), flag=1, total="4"), False),
    ],
)
def test_only_the_listed_changes_are_harmless(new, kept):
    assert harmless(KeepApproval(**KEEP["keep_approval"]), claim(("eng", 5), flag=1), new) is kept


def test_an_edit_is_measured_from_what_the_person_really_approved(world):
    request = world.file(MANAGER | KEEP, FAY, context=FIRST).do("max")
    for total, holders in ((50, ["fay"]), (90, ["fay"]), (101, ["max"])):
        assert request.do("eve", "edit", context={"total": total}).holders == holders
    assert [entry.approved_revision for entry in request.entries("KEPT")] == [1, 1]


def test_it_is_kept_only_if_the_step_still_finds_that_person(world):
    request = world.file(MANAGER | KEEP, FAY, context=FIRST).do("max")
    world.change("eve", manager="pia")
    assert request.do("eve", "edit", context=FIRST).holders == ["pia"]


def test_a_step_that_sent_it_back_and_whoever_cut_are_asked_again(world):
    world.has_lines()
    both = named("pia", "dana", mode="ALL") | KEEP
    request = world.file(
        MANAGER | KEEP, FAY | KEEP | {"can_adjust": True}, both, context=claim(("eng", 9))
    )
    request.do("max").do("fay", lines=[{"id": "a", "amount": 1}]).do("pia").do("dana", "send_back")
    assert (request.do("eve", "resubmit").holders, request.instance.approved_amount) == (["fay"], 9)
    assert request.do("fay").holders == ["dana", "pia"]


@pytest.mark.parametrize("id", ["finance", "renamed"])
def test_whoever_cut_is_asked_again_though_the_request_was_moved_since(world, id):
    world.has_lines()
    cutting = FAY | KEEP | {"can_adjust": True}
    request = world.file(cutting, PIA, context=claim(("eng", 9)))
    request.do("fay", lines=[{"id": "a", "amount": 1}]).move(cutting | {"id": id}, PIA)
    if id == "renamed":
        request.do("fay")
    assert (request.holders, request.instance.approved_amount) == (["pia"], 1)
    assert request.do("eve", "edit", context=claim(("eng", 9), note="x")).holders == ["fay"]


def test_a_kept_approval_does_not_carry_over_and_cover_is_not_kept(world):
    carried = world.file(
        MANAGER | KEEP, MANAGER | {"same_approver": "CARRY_OVER"}, FAY, context=FIRST
    )
    assert carried.do("max").do("eve", "edit", context={"total": 1}).instance.step == 2
    covered = world.file(MANAGER | KEEP, FAY, initiator="max", context=FIRST)
    assert covered.do("eve", "edit", context=FIRST).holders == ["max"]


def test_a_kept_approval_is_held_to_todays_limit(world):
    request = world.file(by_limit(**KEEP), FAY, context={"total": 100_000}).do("max").do("dana")
    assert request.do("eve", "edit", context={"total": 90_000}).holders == ["fay"]
    world.set("dana", grade="M1")
    assert request.do("eve", "edit", context={"total": 80_000}).holders == ["cleo"]


def test_a_move_keeps_approvals_and_a_wanted_tasks_id_and_clock(world):
    request = world.file(MANAGER, FAY).do("max").wait(hours=30)
    (before,) = request.instance.tasks
    request.move(parallel(PIA, [MANAGER, FAY]))
    task = request.instance.tasks[1]
    assert request.holders == ["fay", "pia"]
    assert (task.id, task.due_at, task.status, task.step) == (
        before.id,
        before.due_at,
        "REMINDED",
        3,
    )


def test_a_step_added_earlier_is_asked_and_later_approvals_wait(world):
    request = world.file(MANAGER, FAY).do("max").move(PIA, MANAGER, FAY)
    assert request.holders == ["pia"]
    assert [task.assignee for task in request.tasks.values() if not task.closed_at] == ["pia"]
    assert request.do("pia").holders == ["fay"]


def test_a_move_keeps_a_climb_where_it_stands_and_whom_an_admin_chose(world):
    climbing = world.file(by_limit(), context={"total": 100_000}).do("max")
    chosen = world.file(MANAGER).do("ada", "reassign", task_of="max", to="hana")
    for request, step in ((climbing, by_limit()), (chosen, MANAGER)):
        before = [task.id for task in request.instance.tasks]
        assert [task.id for task in request.move(step, FAY).instance.tasks] == before


def test_a_move_that_is_refused_changes_nothing(world):
    request = world.file(MANAGER, FAY).do("max")
    with pytest.raises(Conflict, match="never approves"):
        request.move(MANAGER)
    with pytest.raises(Invalid, match=r"context\.days"):
        request.move(PIA | {"condition": "days > 1"})
    with pytest.raises(Forbidden, match="their own"):
        world.file(MANAGER, by="ada").move(FAY)
    assert (request.instance.version, request.do("fay").status) == (1, "APPROVED")


def test_a_request_that_was_sent_back_is_resubmitted_on_the_new_version(world):
    request = world.file(MANAGER).do("max", "send_back").move(FAY)
    assert request.status == "SENT_BACK"
    assert request.do("eve", "resubmit").holders == ["fay"]
