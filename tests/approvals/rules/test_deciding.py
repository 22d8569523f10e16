from datetime import timedelta

import pytest

from ntf.errors import Conflict, Forbidden, Invalid
from tests.support.desk import HR, MANAGER, named

HEAD = {"resolver": "DEPARTMENT_HEAD"}


@pytest.mark.parametrize(
    ("options", "needed"), [({}, 1), ({"mode": "QUORUM", "quorum": 2}, 2), ({"mode": "ALL"}, 3)]
)
def test_a_step_takes_as_many_approvals_as_its_mode_says(world, options, needed):
    request = world.file(named("fay", "finn", "pia", **options))
    statuses = [request.do(person).status for person in ("fay", "finn", "pia")[:needed]]
    assert statuses == ["RUNNING"] * (needed - 1) + ["APPROVED"]
    assert request.holders == []


@pytest.mark.parametrize("command", ["reject", "send_back"])
def test_saying_no_needs_a_comment(world, command):
    with pytest.raises(Invalid, match="comment: is required"):
        world.file(MANAGER).do("max", command, comment="  ")


def test_one_click_serves_two_steps_when_the_second_carries_over(world):
    request = world.file(MANAGER, HEAD | {"same_approver": "CARRY_OVER"}, by="max").do("dana")
    assert request.status == "APPROVED"
    assert [(e.step, e.auto) for e in request.entries("APPROVED")] == [(1, False), (2, True)]


@pytest.mark.parametrize(
    ("options", "asked"),
    [
        ({}, ["dana"]),
        ({"same_approver": "DIFFERENT_PERSON"}, ["hana", "hugo"]),
        ({"same_approver": "CARRY_OVER", "never_auto": True}, ["dana"]),
    ],
)
def test_otherwise_the_second_step_asks_someone(world, options, asked):
    assert world.file(MANAGER, HEAD | options, by="max").do("dana").holders == asked


def test_a_manager_who_files_covers_his_own_step_only(world):
    steps = (MANAGER, HR | {"condition": "days > 3"})
    long = world.file(*steps, initiator="max", context={"days": 5})
    assert (long.holders, long.entries("APPROVED")[0].auto) == (["hana", "hugo"], True)
    assert world.file(*steps, initiator="max", context={"days": 2}).status == "APPROVED"


@pytest.mark.parametrize(
    ("mode", "asked"), [("NONE", ["fay", "max"]), ("UP_TO_ACTOR_LEVEL", ["fay"]), ("FULL", ["pia"])]
)
def test_cover_fills_nothing_one_seat_or_whole_steps_but_never_a_consent(world, mode, asked):
    steps = (named("max", "fay", mode="ALL"), named("pia", never_auto=True))
    assert world.file(*steps, initiator="max", on_behalf_mode=mode).holders == asked


def test_cover_ends_when_the_requester_edits(world):
    request = world.file(MANAGER, HR, initiator="max")
    assert request.do("eve", "edit", context={"days": 30}).holders == ["max"]
    assert request.do("max", "edit", context={"days": 3}).holders == ["hana", "hugo"]


def test_only_managers_above_and_hr_file_for_someone(world):
    assert world.file(named("fay"), initiator="dana").holders == ["fay"]
    assert world.file(named("fay"), initiator="hana").holders == ["fay"]
    with pytest.raises(Forbidden, match="create_on_behalf"):
        world.file(MANAGER, initiator="pia")


def test_an_edit_voids_earlier_approvals_and_the_old_task(world):
    request = world.file(MANAGER, named("fay")).do("max")
    [stale] = request.instance.tasks
    request.do("eve", "edit", context={"days": 9})
    assert (request.instance.revision, request.holders) == (2, ["max"])
    with pytest.raises(Conflict):
        request.do("fay", task_id=stale.id)


def test_a_decision_with_no_task_id_is_refused_when_it_could_be_a_stale_one(world):
    twice = world.file(MANAGER, named("max")).do("max", task_id=None)
    edited = world.file(MANAGER).do("eve", "edit", context={})
    for request in (twice, edited):
        with pytest.raises(Conflict, match="name the task_id"):
            request.do("max", task_id=None)


def test_an_approved_request_can_be_cancelled_up_to_its_limit_and_no_later(world):
    early, late, never = (world.file(MANAGER).do("max") for _ in range(3))
    early.instance.cancellable_until = world.now
    late.instance.cancellable_until = world.now - timedelta(seconds=1)
    assert early.do("eve", "cancel").status == "CANCELLED"
    for request in (late, never):
        with pytest.raises(Conflict, match="could be cancelled only"):
            request.do("eve", "cancel")


def test_an_admin_withdraws_a_request_only_once_its_requester_has_left(world):
    request = world.file(MANAGER)
    with pytest.raises(Forbidden):
        request.do("ada", "withdraw")
    world.change("eve", status="INACTIVE")
    assert request.tick().holders == ["max"]
    assert request.do("ada", "withdraw").status == "CANCELLED"


@pytest.mark.parametrize(
    ("to", "objection"),
    [("eve", "is the requester"), ("finn", "has another seat"), ("x", "is not in the directory")],
)
def test_a_reassignment_obeys_the_test_of_eligibility(world, to, objection):
    with pytest.raises(Invalid, match=objection):
        world.file(named("fay", "finn", mode="ALL")).do("ada", "reassign", task_of="fay", to=to)


def test_nobody_repairs_their_own_request(world):
    with pytest.raises(Forbidden, match="their own request"):
        world.file(MANAGER, by="ada").do("ada", "reassign", task_of="cleo", to="fay")


def test_a_delegation_to_the_requester_gives_her_nothing_and_leads_nowhere(world):
    world.delegate("max", "eve")
    world.delegate("eve", "pia")
    request = world.file(MANAGER)
    assert request.able == ["max"]
    with pytest.raises(Forbidden, match="is the requester"):
        request.do("eve", task_of="max")


def test_a_delegation_follows_three_hops_and_the_timeline_shows_the_path(world):
    for pair in (("max", "pia"), ("pia", "dana"), ("dana", "fay"), ("fay", "finn")):
        world.delegate(*pair)
    request = world.file(MANAGER)
    assert request.able == ["dana", "fay", "max", "pia"]
    [entry] = request.do("dana", task_of="max").entries("APPROVED")
    assert (entry.actor, entry.acting_for, entry.via) == ("dana", "max", ("pia",))


def test_a_grant_for_a_named_type_beats_a_grant_for_all(world):
    world.delegate("max", "pia")
    world.delegate("max", "fay", ("leave",))
    assert world.file(MANAGER).able == ["fay", "max"]


def test_one_delegate_of_two_approvers_fills_one_seat(world):
    world.delegate("fay", "pia")
    world.delegate("finn", "pia")
    request = world.file(named("fay", "finn", mode="ALL")).do("pia", task_of="fay")
    assert request.able == ["finn"]


def test_a_tenant_can_bar_delegates_from_deciding_for_their_own_manager(world):
    world.delegate("dana", "eve")
    assert world.file(MANAGER, by="max").able == ["dana", "eve"]
    world.settings = world.settings.model_copy(update={"delegation_bar_reports": True})
    assert world.file(MANAGER, by="max").able == ["dana"]


def test_a_withdrawal_concerns_those_who_had_approved_the_open_step(world):
    request = world.file(named("fay", "finn", mode="ALL")).do("fay").do("eve", "withdraw")
    [completed] = request.emitted("ntf.instance.completed")
    assert completed["approvers"] == ["fay", "finn"]
