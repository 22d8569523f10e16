"""Questions: who may ask and answer, what the clock does, and how one ends."""

from datetime import timedelta

import pytest

from ntf.approvals.chains import Chain
from ntf.errors import NtfError
from ntf.tenant_settings import TenantSettings
from tests.support.desk import MANAGER, named
from tests.support.world import MONDAY

TIMED = MANAGER | {"remind_after_hours": 4, "escalate_after_hours": 10}
APPROVES_ITSELF = {"remind_after_hours": 4, "escalate_after_hours": 10, "max_levels": 0}
APPROVES_ITSELF |= {"timeout_action": "APPROVE"}


def close(request, actor, command="answer"):
    return request.do(actor, command, question_id=request.instance.questions[0].id)


def refusal(act, *args, **fields):
    with pytest.raises(NtfError) as raised:
        act(*args, **fields)
    return raised.value.code


def due(request):
    return (request.instance.tasks[0].due_at - MONDAY) / timedelta(hours=1)


def test_a_question_keeps_approvals_and_gives_no_right_to_decide(world):
    request = world.file(MANAGER, named("dana")).do("max").do("dana", "ask", to="pia")

    assert refusal(request.do, "pia", task_of="dana") == "not_an_approver"
    close(request, "pia").do("dana")
    assert (request.status, request.instance.revision) == ("APPROVED", 1)
    assert [entry.actor for entry in request.entries("APPROVED")] == ["max", "dana"]


def test_only_the_right_people_ask_answer_and_withdraw(world):
    world.delegate("max", "hana")
    world.change("hugo", status="INACTIVE")
    request = world.file(MANAGER)

    assert refusal(request.do, "eve", "ask", task_of="max") == "not_an_approver"
    assert refusal(request.do, "max", "ask", to="max") == "own_question"
    assert refusal(request.do, "max", "ask", to="hugo") == "inactive_person"
    assert refusal(request.do, "max", "ask", to="nobody") == "unknown_person"
    request.do("hana", "ask", task_of="max")
    asked = request.instance.questions[0].id
    assert refusal(close, request, "max") == "not_asked"
    assert refusal(close, request, "eve", "withdraw_question") == "not_the_asker"
    close(request, "max", "withdraw_question")
    assert refusal(request.do, "eve", "answer", question_id=asked) == "question_closed"
    for _ in range(5):
        request.do("max", "ask")
    assert refusal(request.do, "max", "ask") == "too_many_questions"


def test_the_clock_stands_still_until_the_last_answer(world):
    request = world.file(TIMED).wait(hours=3).do("max", "ask").wait(hours=10)
    request.do("max", "ask", to="pia").wait(hours=10)
    close(request, "eve").wait(hours=10)
    close(request, "pia")

    assert due(request) == 40
    assert not request.wait(minutes=59).entries("REMINDED")
    assert request.wait(minutes=1).entries("REMINDED")


def test_a_seats_pauses_add_up_to_the_limit(world):
    request = world.file(TIMED).do("max", "ask").wait(hours=50)
    close(request, "max", "withdraw_question").do("max", "ask").wait(hours=31, minutes=59)

    assert (due(request), request.holders) == (82, ["max"])
    assert request.wait(minutes=1).holders == ["dana", "max"]


def test_a_pause_over_a_weekend_gives_back_only_working_hours(world):
    step = TIMED | {"clock": "WORKING"}
    world.now = MONDAY + timedelta(days=4)
    request = world.file(step).wait(hours=3).do("max", "ask").wait(hours=69)
    close(request, "eve")

    assert request.instance.tasks[0].due_at == world.facts.calendar("max").add_hours(world.now, 7)


def test_a_timeout_approves_no_seat_until_a_whole_period_after_the_answer(world):
    request = world.file(named("max", "dana", **APPROVES_ITSELF)).do("max", "ask").wait(days=30)

    assert (request.status, request.instance.stuck) == ("RUNNING", True)
    assert "question is still open" in request.emitted("ntf.instance.stuck")[0]["reason"]
    close(request, "eve").wait(hours=9, minutes=59)
    assert (request.status, request.instance.stuck) == ("RUNNING", False)
    assert request.wait(minutes=1).status == "APPROVED"


def test_no_pause_at_all_still_holds_an_automatic_approval(world):
    world.settings = TenantSettings.model_validate({"questions.max_pause_hours": 0})
    request = world.file(MANAGER | APPROVES_ITSELF).do("max", "ask").wait(hours=10)

    assert (request.status, request.instance.stuck) == ("RUNNING", True)


def test_an_answer_does_not_set_off_a_carry_over(world):
    branches = [{"steps": [named("max", id=id, same_approver="CARRY_OVER")]} for id in "ab"]
    request = world.file({"parallel": branches})
    first, second = request.instance.tasks
    request.do("max", "ask", task_id=first.id).do("max", task_id=second.id)

    assert close(request, "eve").instance.tasks[0].id == first.id


@pytest.mark.parametrize(
    ("actor", "command", "fields"),
    [
        ("max", "approve", {}),
        ("max", "send_back", {}),
        ("eve", "edit", {"context": {"days": 1}}),
        ("eve", "withdraw", {}),
        ("ada", "reassign", {"task_of": "max", "to": "dana"}),
    ],
)
def test_a_question_closes_with_its_task(world, actor, command, fields):
    request = world.file(MANAGER).do("max", "ask").do(actor, command, **fields)

    assert not request.instance.questions
    assert [e["question_status"] for e in request.emitted("ntf.question.closed")] == ["TASK_CLOSED"]


def test_a_question_to_a_leaver_closes_and_the_clock_goes_on(world):
    request = world.file(TIMED).do("max", "ask", to="pia").wait(hours=5)
    world.change("pia", status="INACTIVE")

    (closed,) = request.tick().emitted("ntf.question.closed")
    assert (closed["question_status"], closed["approvers"]) == ("PERSON_LEFT", ["max"])
    assert due(request) == 15


def test_a_move_keeps_a_question_only_with_its_task(world):
    line = TIMED | {"id": "line"}
    request = world.file(line, initiator="dana", on_behalf_mode="NONE").do("max", "ask")
    request.move(chain=Chain.parse({"steps": [line], "on_behalf_mode": "FULL"}))

    assert (len(request.instance.questions), due(request)) == (1, 82)
    assert not request.move(named("pia", id="other", never_auto=True)).instance.questions
