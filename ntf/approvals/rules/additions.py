"""The seats of added approvers. They hold a step up, and never count towards it."""

from ntf.approvals.rules.change import Change
from ntf.approvals.rules.routing import limits
from ntf.approvals.rules.state import Kind, OpenStep, Seat
from ntf.phrases import Phrase

GONE = Phrase("An added approver can no longer decide")
_NOT_NEEDED = Phrase("no longer needed")


def wait_for(change: Change, at: OpenStep, seat: Seat, person: str | None) -> None:
    """Stops a seat's clock for someone added before it. With nobody, starts a new period."""
    seat.waiting_for, seat.reminded, seat.timed_out = person, False, False
    seat.awaits_answer = False
    seat.period_start = change.now if seat.tasks and not person else None
    for task in seat.tasks:
        task.waiting_for, task.due_at = person, None
        change.changed_tasks[task.id] = task
    change.set_deadlines(at, seat)


def waiting_on(at: OpenStep, added: Seat) -> Seat | None:
    return next((seat for seat in at.unfilled if seat.waiting_for == added.owner), None)


def release(change: Change, at: OpenStep, added: Seat) -> None:
    """Hands the step back to whoever waited for this seat."""
    if waiting := waiting_on(at, added):
        wait_for(change, at, waiting, None)
        for task in waiting.tasks:
            change.announce("ntf.task.resumed", task, person=added.owner, approved=added.filled)


def review(change: Change, at: OpenStep) -> None:
    """Follows the directory, and the seats that these were added for.

    An approval that was given on condition of someone's is never left to stand alone, so that
    seat stays, vacant, when its owner cannot decide.
    """
    for seat in at.open_added:
        objection = change.objection(at, seat.owner, seat)
        if seat.added == "AFTER":
            if objection and not seat.vacant:
                _unassign(change, at, seat, objection)
            seat.vacant = bool(objection)
        elif objection or not waiting_on(at, seat):
            unwanted = Phrase("was added before a decision that is no longer needed")
            _unassign(change, at, seat, objection or unwanted)
            at.added.remove(seat)
            release(change, at, seat)


def only_vacancies_left(at: OpenStep) -> bool:
    return at.decided and all(seat.vacant for seat in at.open_added)


def needed_later(change: Change, at: OpenStep, person: str) -> bool:
    """Whether a step that goes by limits has yet to climb to them. It asks nobody twice."""
    step, requester = change.step(at), change.instance.requester
    return (
        step.limited
        and not at.decided
        and person in limits.climb_of(change.facts, requester, step, at)
    )


def _unassign(change: Change, at: OpenStep, seat: Seat, reason: str) -> None:
    change.record(Kind.UNASSIGNED, at, person=seat.owner, reason=reason)
    change.close_seat(seat, _NOT_NEEDED)
