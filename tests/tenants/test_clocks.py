"""The time for which a tenant was suspended counts against nobody."""

from datetime import timedelta

import pytest

from ntf.approvals.rules import clock
from tests.support.desk import MANAGER
from tests.support.world import MONDAY, World

TIMED = MANAGER | {"remind_after_hours": 4, "escalate_after_hours": 10}


def suspended(request, **duration):
    since = request.world.now
    request.world.now += timedelta(**duration)
    return request.run(clock.leave_out, since).tick()


def test_a_timeout_neither_approves_on_resuming_nor_comes_late():
    request = World().file(TIMED | {"max_levels": 0, "timeout_action": "APPROVE"}).wait(hours=3)
    suspended(request, days=30)

    assert request.emitted("ntf.task.reminded") == []
    assert request.instance.tasks[0].due_at == MONDAY + timedelta(days=30, hours=10)
    assert request.wait(hours=6, minutes=59).instance.status == "RUNNING"
    assert request.wait(minutes=1).instance.status == "APPROVED"
    assert not request.instance.extended


@pytest.mark.parametrize("hours", [1, 20, 50, 24 * 30])
def test_a_working_clock_keeps_the_working_hours_that_it_had_left(hours):
    world = World()
    world.now = MONDAY + timedelta(days=4)
    request = suspended(world.file(TIMED | {"clock": "WORKING"}).wait(hours=3), hours=hours)

    assert request.instance.tasks[0].due_at == world.facts.calendar("max").add_hours(world.now, 7)


def test_a_question_that_was_open_still_holds_the_clock():
    request = World().file(TIMED).wait(hours=3).do("max", "ask").wait(hours=1)
    left = request.instance.tasks[0].due_at - request.world.now

    assert suspended(request, days=30).instance.tasks[0].due_at - request.world.now == left


def test_a_module_is_not_called_late_for_it():
    request = suspended(World().file(MANAGER).do("max").wait(minutes=30), days=2)

    assert request.wait(minutes=29).emitted("ntf.handler.failed") == []
    assert len(request.wait(minutes=1).emitted("ntf.handler.failed")) == 1
