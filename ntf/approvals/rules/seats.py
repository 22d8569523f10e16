"""Keeping the open step's seats in line with the directory. Opening a step is the first time."""

from datetime import datetime, timedelta

from ntf.approvals.rules.change import Change
from ntf.approvals.rules.routing import Route
from ntf.approvals.rules.state import Kind, Seat
from ntf.phrases import Phrase, restored, stored
from ntf_client.payloads import Status


def reseat(change: Change) -> bool:
    """Gives the open seats to whoever the step finds now, and returns whether any moved.

    Those who have decided are not found again. So when the last open seat's owner leaves, the
    seat falls back or blocks: no change in the directory completes a step.
    """
    instance = change.instance
    fixed = [
        seat
        for seat in instance.seats
        if seat.filled or (seat.by_hand and change.facts.active(seat.owner))
    ]
    movable = [seat for seat in instance.seats if seat not in fixed]
    if not movable and can_finish(change):
        return False

    seated = {person for seat in fixed for person in (seat.owner, seat.filled_by, seat.replaces)}
    route = change.router.route(change.step, instance.approved_by, set(filter(None, seated)))
    _record_exclusions(change, route)

    leaving = [seat for seat in movable if seat.owner not in route.approvers]
    for seat in leaving:
        reason = route.left_out.get(seat.owner) or change.objection(seat.owner, seat)
        change.record(
            Kind.UNASSIGNED, person=seat.owner, reason=reason or Phrase("is no longer an approver")
        )
        change.close_seat(seat, Phrase("moved to another approver"))
        instance.seats.remove(seat)

    staying = {seat.owner for seat in movable}
    added = [
        Seat(person, route.reason, phrase=stored(route.reason))
        for person in route.approvers
        if person not in staying
    ]
    if added and route.fell_back:
        change.record(Kind.FALLBACK, reason=route.reason)
    instance.seats += added
    if not can_finish(change):
        _block(change, route)
    return bool(leaving)


def can_finish(change: Change) -> bool:
    instance = change.instance
    return bool(instance.open_seats) and len(instance.seats) >= (change.step.quorum or 1)


def invite(change: Change, event: str) -> None:
    """Gives a task and a new clock to every open seat that has none."""
    instance = change.instance
    if instance.status is Status.BLOCKED:
        instance.status, instance.blocked_reason = Status.RUNNING, None
        change.record(Kind.RESUMED, reason=Phrase("The step has its approvers"))
    for seat in instance.open_seats:
        if not seat.tasks:
            seat.period_start = change.now
            set_deadlines(change, seat)
            if not seat.by_hand:
                reason = restored(seat.reason, seat.phrase)
                change.record(Kind.ASSIGNED, person=seat.owner, reason=reason)
            change.open_task(seat, seat.owner, event)


def tidy(change: Change) -> None:
    """Closes escalations whose holder is no longer eligible, and follows a changed calendar."""
    for seat in change.instance.open_seats:
        for task in [task for task in seat.tasks if task.assignee != seat.owner]:
            if objection := change.objection(task.assignee, seat):
                change.record(Kind.UNASSIGNED, person=task.assignee, reason=objection)
                change.close_task(seat, task, Phrase("no longer needed"))
        set_deadlines(change, seat)


def set_deadlines(change: Change, seat: Seat) -> None:
    step = change.step

    def after(hours: float | None) -> datetime | None:
        if hours is None or seat.period_start is None:
            return None
        if step.clock == "WORKING":
            return change.facts.calendar(seat.owner).add_hours(seat.period_start, hours)
        return seat.period_start + timedelta(hours=hours)

    seat.remind_at = None if seat.reminded else after(step.remind_after_hours)
    seat.due_at = after(step.escalate_after_hours)
    for task in seat.tasks:
        # A task that has timed out keeps the time it was due.
        if seat.due_at and task.due_at != seat.due_at:
            task.due_at = seat.due_at
            change.changed_tasks[task.id] = task


def _record_exclusions(change: Change, route: Route) -> None:
    instance = change.instance
    owners = {seat.owner for seat in instance.seats}
    for person, reason in route.left_out.items():
        if person not in instance.left_out:
            instance.left_out.append(person)
            if person not in owners:
                change.record(Kind.EXCLUDED, person=person, reason=reason)


def _block(change: Change, route: Route) -> None:
    instance, step = change.instance, change.step
    if instance.status is Status.BLOCKED:
        return
    for seat in instance.open_seats:
        change.close_seat(seat, Phrase("put on hold"))
    short = Phrase(
        "The quorum is %(quorum)s, and only %(count)s can approve",
        quorum=step.quorum,
        count=len(instance.seats),
    )
    reason = short if instance.open_seats else route.reason
    instance.status, instance.blocked_reason = Status.BLOCKED, reason
    change.record(Kind.BLOCKED, reason=reason)
    change.emit("ntf.instance.blocked", step=instance.step, step_name=step.label, reason=reason)
