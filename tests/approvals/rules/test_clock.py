from datetime import UTC, datetime, timedelta

import pytest

from ntf.directory.hours.working_time import Calendar
from tests.support.desk import MANAGER, named
from tests.support.world import MONDAY


def hours_of(request, kind):
    return [
        ((entry.at - MONDAY) / timedelta(hours=1), entry.person) for entry in request.entries(kind)
    ]


def test_each_period_has_one_reminder_and_ends_in_an_escalation(world):
    request = world.file(MANAGER).wait(days=30)
    assert hours_of(request, "ESCALATED") == [(48, "dana"), (96, "cleo"), (144, None)]
    assert [at for at, person in hours_of(request, "REMINDED") if person == "max"] == [
        24,
        72,
        120,
        168,
    ]
    assert hours_of(request, "STUCK") == [(192, "max")]
    assert (request.instance.stuck, request.instance.deadline) == (True, None)
    assert request.do("max").status == "APPROVED"


def test_a_deadline_is_not_applied_a_moment_early(world):
    request = world.file(MANAGER).wait(hours=24, microseconds=-1).tick()
    assert request.entries("REMINDED") == []
    assert len(request.wait(microseconds=1).entries("REMINDED")) == 1


def test_nobody_is_reminded_of_a_closed_task(world):
    request = world.file(MANAGER | {"remind_after_hours": 1}).wait(hours=2).do("max", "reject")
    assert hours_of(request.wait(days=30).tick(), "REMINDED") == [(1, "max")]


@pytest.mark.parametrize(("action", "status"), [("APPROVE", "APPROVED"), ("REJECT", "REJECTED")])
def test_a_timeout_decides_one_period_after_the_last_level(world, action, status):
    step = MANAGER | {"escalate_after_hours": 24, "max_levels": 2, "timeout_action": action}
    request = world.file(step).wait(days=4)
    [entry] = request.entries(status)
    assert (request.status, entry.auto, entry.at) == (status, True, MONDAY + timedelta(days=3))
    assert {task.closed_reason for task in request.tasks.values()} == {
        f"{status.lower()} after a timeout"
    }


def test_a_consent_is_never_given_by_timeout(world):
    request = world.file(named("pia", never_auto=True, timeout_action="APPROVE")).wait(days=30)
    assert (request.status, request.instance.stuck) == ("RUNNING", True)


def test_admins_are_told_once_however_many_seats_are_stuck(world):
    request = world.file(named("fay", "finn", mode="ALL")).wait(days=20)
    assert len(request.emitted("ntf.instance.stuck")) == 1
    assert all(len(seat.tasks) <= 4 for seat in request.instance.open_seats)


def test_whoever_a_late_seat_escalates_to_fills_it(world):
    request = world.file(named("fay", "finn", mode="ALL")).do("fay").wait(hours=48)
    assert request.do("cleo").status == "APPROVED"


def test_one_manager_of_two_late_approvers_fills_only_one_seat(world):
    request = world.file(named("fay", "finn", mode="ALL")).wait(hours=48).do("cleo")
    assert (request.status, request.holders) == ("RUNNING", ["finn"])


def test_where_one_approval_is_enough_a_shared_manager_gets_one_task(world):
    assert world.file(named("fay", "finn")).wait(days=20).holders == ["cleo", "fay", "finn"]


def test_escalation_climbs_past_the_requester(world):
    assert world.file(named("eve"), by="max").wait(hours=48).holders == ["dana", "eve"]


@pytest.mark.parametrize(
    ("target", "arguments", "holders"),
    [
        ("ROLE", {"role": "hr_manager"}, ["hana", "hugo", "max"]),
        ("SPECIFIC_USER", {"people": ["eve", "ada"]}, ["ada", "max"]),
    ],
)
def test_escalation_can_go_to_a_role_or_to_named_people(world, target, arguments, holders):
    step = MANAGER | {"escalate_to": target, "escalate_args": arguments}
    assert world.file(step).wait(days=20).holders == holders


def test_after_an_outage_one_deadline_is_applied_and_the_next_period_runs_from_then(world):
    request = world.file(MANAGER | {"timeout_action": "APPROVE"})
    world.now += timedelta(days=30)
    assert request.tick().tick().holders == ["dana", "max"]
    assert request.instance.deadline == world.now + timedelta(hours=24)


def test_working_hours_skip_the_weekend_and_a_holiday_at_the_owners_location(world):
    world.now = datetime(2026, 6, 5, 16, tzinfo=UTC)  # a Friday
    world.change("max", location="Goa")
    world.calendars["Goa"] = Calendar(timezone="UTC", holidays=["2026-06-08"])
    request = world.file(MANAGER | {"clock": "WORKING", "remind_after_hours": 2})
    assert request.instance.deadline == datetime(2026, 6, 9, 10, tzinfo=UTC)


def test_a_handler_that_waits_an_hour_alerts_admins_once_and_is_still_owed(world):
    request = world.file(MANAGER).do("max")
    assert request.wait(minutes=59).tick().emitted("ntf.handler.failed") == []
    assert (
        len(request.wait(minutes=1).tick().wait(days=1).tick().emitted("ntf.handler.failed")) == 1
    )
    assert [callback.failed for callback in request.instance.callbacks] == [False]
