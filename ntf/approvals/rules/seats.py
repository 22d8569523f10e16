"""Keeping the open step's seats in line with the directory. Opening a step is the first time."""

from datetime import datetime, timedelta

from ntf.approvals.rules.change import Turn
from ntf.approvals.rules.routing import Route
from ntf.approvals.rules.state import Kind, Seat
from ntf_client.payloads import Status


def reseat(turn: Turn) -> bool:
    """Gives the open seats to whoever the step finds now, and returns whether any moved.

    Those who have decided are not found again. So when the last open seat's owner leaves, the
    seat falls back or blocks: no change in the directory completes a step.
    """
    instance = turn.instance
    fixed = [
        seat
        for seat in instance.seats
        if seat.filled or (seat.by_hand and turn.facts.active(seat.owner))
    ]
    movable = [seat for seat in instance.seats if seat not in fixed]
    if not movable and can_finish(turn):
        return False

    seated = {person for seat in fixed for person in (seat.owner, seat.filled_by, seat.replaces)}
    route = turn.router.route(turn.step, instance.approved_by, set(filter(None, seated)))
    _record_exclusions(turn, route)

    leaving = [seat for seat in movable if seat.owner not in route.approvers]
    for seat in leaving:
        reason = route.left_out.get(seat.owner) or turn.objection(seat.owner, seat)
        turn.record(Kind.UNASSIGNED, person=seat.owner, reason=reason or "is no longer an approver")
        turn.close_seat(seat, "moved to another approver")
        instance.seats.remove(seat)

    staying = {seat.owner for seat in movable}
    added = [Seat(person, route.reason) for person in route.approvers if person not in staying]
    if added and route.fell_back:
        turn.record(Kind.FALLBACK, reason=route.reason)
    instance.seats += added
    if not can_finish(turn):
        _block(turn, route)
    return bool(leaving)


def can_finish(turn: Turn) -> bool:
    instance = turn.instance
    return bool(instance.open_seats) and len(instance.seats) >= (turn.step.quorum or 1)


def invite(turn: Turn, event: str) -> None:
    """Gives a task and a new clock to every open seat that has none."""
    instance = turn.instance
    if instance.status is Status.BLOCKED:
        instance.status, instance.blocked_reason = Status.RUNNING, None
        turn.record(Kind.RESUMED, reason="The step has its approvers")
    for seat in instance.open_seats:
        if not seat.tasks:
            seat.period_start = turn.now
            set_deadlines(turn, seat)
            if not seat.by_hand:
                turn.record(Kind.ASSIGNED, person=seat.owner, reason=seat.reason)
            turn.open_task(seat, seat.owner, event)


def tidy(turn: Turn) -> None:
    """Closes escalations whose holder is no longer eligible, and follows a changed calendar."""
    for seat in turn.instance.open_seats:
        for task in [task for task in seat.tasks if task.assignee != seat.owner]:
            if objection := turn.objection(task.assignee, seat):
                turn.record(Kind.UNASSIGNED, person=task.assignee, reason=objection)
                turn.close_task(seat, task, "no longer needed")
        set_deadlines(turn, seat)


def set_deadlines(turn: Turn, seat: Seat) -> None:
    step = turn.step

    def after(hours: float | None) -> datetime | None:
        if hours is None or seat.period_start is None:
            return None
        if step.clock == "WORKING":
            return turn.facts.calendar(seat.owner).add_hours(seat.period_start, hours)
        return seat.period_start + timedelta(hours=hours)

    seat.remind_at = None if seat.reminded else after(step.remind_after_hours)
    seat.due_at = after(step.escalate_after_hours)
    for task in seat.tasks:
        # A task that has timed out keeps the time it was due.
        if seat.due_at and task.due_at != seat.due_at:
            task.due_at = seat.due_at
            turn.changed_tasks[task.id] = task


def _record_exclusions(turn: Turn, route: Route) -> None:
    instance = turn.instance
    owners = {seat.owner for seat in instance.seats}
    for person, reason in route.left_out.items():
        if person not in instance.left_out:
            instance.left_out.append(person)
            if person not in owners:
                turn.record(Kind.EXCLUDED, person=person, reason=reason)


def _block(turn: Turn, route: Route) -> None:
    instance, step = turn.instance, turn.step
    if instance.status is Status.BLOCKED:
        return
    for seat in instance.open_seats:
        turn.close_seat(seat, "put on hold")
    short = f"The quorum is {step.quorum}, and only {len(instance.seats)} can approve"
    reason = short if instance.open_seats else route.reason
    instance.status, instance.blocked_reason = Status.BLOCKED, reason
    turn.record(Kind.BLOCKED, reason=reason)
    turn.emit("ntf.instance.blocked", step=instance.step, step_name=step.label, reason=reason)
