"""Keeping an open step's seats in line with the directory. Opening it is the first time."""

from ntf.approvals.rules.change import Change
from ntf.approvals.rules.routing.router import Route
from ntf.approvals.rules.state import Instance, Kind, OpenStep, QuestionStatus, Seat
from ntf.phrases import Phrase, restored, stored
from ntf_client.payloads import Status


def reseat(change: Change, at: OpenStep) -> bool:
    """Gives the open seats to whoever the step finds now, and returns whether any moved.

    Those who have decided are not found again. So when the last open seat's owner leaves, the
    seat falls back or blocks: no change in the directory completes a step.
    """
    fixed = [
        seat
        for seat in at.seats
        if seat.filled or (seat.by_hand and not change.objection(at, seat.owner, seat))
    ]
    movable = [seat for seat in at.seats if seat not in fixed]
    if not movable and can_finish(change, at):
        return False

    seated = {person for seat in fixed for person in (seat.owner, seat.filled_by, seat.replaces)}
    # Someone who was added before a decision gives that up if the step now finds them itself.
    standing = (seat for seat in at.added if seat.filled or seat.added == "AFTER")
    seated |= {person for seat in standing for person in (seat.owner, seat.filled_by)}
    route = change.route(at, set(filter(None, seated)))
    _record_exclusions(change, at, route)

    leaving = [seat for seat in movable if seat.owner not in route.approvers]
    for seat in leaving:
        reason = route.left_out.get(seat.owner) or change.objection(at, seat.owner, seat)
        reason = reason or Phrase("is no longer an approver")
        change.record(Kind.UNASSIGNED, at, person=seat.owner, reason=reason)
        change.close_seat(seat, Phrase("moved to another approver"))
        at.seats.remove(seat)

    staying = {seat.owner for seat in movable}
    added = [person for person in route.approvers if person not in staying]
    if added and route.fell_back:
        change.record(Kind.FALLBACK, at, reason=route.reason)
    for person in added:
        new = Seat(person, route.reason, phrase=stored(route.reason))
        at.seats.append(_take_over(change, at, person) or new)
    if not can_finish(change, at):
        block(change, at, _too_few(change, at) if at.open_seats else route.reason)
    return bool(leaving)


def can_finish(change: Change, at: OpenStep) -> bool:
    return bool(at.open_seats) and len(at.seats) >= (change.step(at).quorum or 1)


def set_status(instance: Instance) -> None:
    instance.status = Status.BLOCKED if instance.blocked_reason else Status.RUNNING


def invite(change: Change, at: OpenStep, event: str) -> None:
    """Gives a task and a new clock to every open seat that has none."""
    if at.blocked_reason:
        at.blocked_reason = None
        set_status(change.instance)
        change.record(Kind.RESUMED, at, reason=Phrase("The step has its approvers"))
    for seat in at.unfilled:
        if not (seat.tasks or seat.vacant):
            seat.period_start = None if seat.waiting_for else change.now
            change.set_deadlines(at, seat)
            if not seat.by_hand:
                reason = restored(seat.reason, seat.phrase)
                change.record(Kind.ASSIGNED, at, person=seat.owner, reason=reason)
            change.open_task(at, seat, seat.owner, event)


def tidy(change: Change, at: OpenStep) -> None:
    """Closes the escalations and questions of people who no longer can, and sets the deadlines."""
    for seat in at.unfilled:
        for task in [task for task in seat.tasks if task.assignee != seat.owner]:
            if objection := change.objection(at, task.assignee, seat):
                change.record(Kind.UNASSIGNED, at, person=task.assignee, reason=objection)
                change.close_task(seat, task, Phrase("no longer needed"))
        for question in [one for one in seat.questions if not change.facts.active(one.person)]:
            change.close_question(seat, question, QuestionStatus.PERSON_LEFT)
        if seat.awaits_answer and not change.in_question(at):
            # A whole period, so that the timeout does not approve before anyone reads the answer.
            seat.awaits_answer = seat.timed_out = seat.reminded = False
            seat.period_start = change.now
            reason = Phrase("No question is open any more")
            change.record(Kind.RESUMED, at, person=seat.owner, reason=reason)
        change.set_deadlines(at, seat)


def take_over_chosen(change: Change, at: OpenStep) -> None:
    """After a move, whoever was chosen by hand stays, though no resolver finds them."""
    for seat in list(change.former_seats.get((change.step(at).id, at.group_key), ())):
        if seat.by_hand and _take_over(change, at, seat.owner):
            (at.added if seat.added else at.seats).append(seat)


def _take_over(change: Change, at: OpenStep, owner: str) -> Seat | None:
    """After a move, a seat that is still wanted keeps its tasks and its clock."""
    step = change.step(at)
    former = change.former_seats.get((step.id, at.group_key), [])
    if seat := next((seat for seat in former if seat.owner == owner), None):
        former.remove(seat)
        for task in seat.tasks:
            task.step, task.step_name, task.group = at.step, step.label, at.group
            change.changed_tasks[task.id] = task
    return seat


def _record_exclusions(change: Change, at: OpenStep, route: Route) -> None:
    owners = {seat.owner for seat in at.seats}
    for person, reason in route.left_out.items():
        if person not in at.left_out:
            at.left_out.append(person)
            if person not in owners:
                change.record(Kind.EXCLUDED, at, person=person, reason=reason)


def _too_few(change: Change, at: OpenStep) -> Phrase:
    return Phrase(
        "The quorum is %(quorum)s, and only %(count)s can approve",
        quorum=change.step(at).quorum,
        count=len(at.seats),
    )


def block(change: Change, at: OpenStep, reason: str) -> None:
    if at.blocked_reason:
        return
    for seat in at.unfilled:
        change.close_seat(seat, Phrase("put on hold"))
    at.blocked_reason = reason
    set_status(change.instance)
    change.record(Kind.BLOCKED, at, reason=at.blocked_reason)
    change.emit_for_step("ntf.instance.blocked", at, reason=at.blocked_reason)
