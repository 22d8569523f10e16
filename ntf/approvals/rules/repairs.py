"""An admin's moves."""

from ntf.access.permissions import ADMIN_ROLES
from ntf.approvals.commands import Command
from ntf.approvals.rules import holds, seats
from ntf.approvals.rules.change import Turn
from ntf.approvals.rules.decisions import open_task
from ntf.approvals.rules.state import Hold, Kind, PendingCallback, Seat
from ntf.errors import Conflict, Forbidden, Invalid
from ntf_client.payloads import Status

_BY_HAND = "Chosen by an admin"


def reassign(turn: Turn, command: Command) -> None:
    _check_admin(turn, command)
    seat, task = open_task(turn.instance, command.task_id)
    moves_the_seat = task.assignee == seat.owner
    to = _eligible(turn, command, seat)
    if to == task.assignee or (not moves_the_seat and any(t.assignee == to for t in seat.tasks)):
        raise Invalid.field("to", f"{to} already has this task", code="not_eligible")

    _record(turn, Kind.REASSIGNED, command, person=to, reason=_BY_HAND)
    if moves_the_seat:
        turn.close_seat(seat, "reassigned", command.by)
        seat.replaces = seat.replaces or seat.owner
        seat.owner, seat.reason, seat.by_hand = to, _BY_HAND, True
        seats.invite(turn, "ntf.task.reassigned")
    else:
        turn.close_task(seat, task, "reassigned", command.by)
        turn.open_task(seat, to, "ntf.task.reassigned", task.escalation_level)


def assign(turn: Turn, command: Command) -> None:
    """Adds a seat to a blocked step. The re-routing that ends every command then resumes it."""
    _check_admin(turn, command)
    if turn.instance.status is not Status.BLOCKED:
        raise Conflict("The request is not blocked; reassign its task.", code="not_blocked")
    to = _eligible(turn, command)
    turn.instance.seats.append(Seat(to, _BY_HAND, by_hand=True))
    _record(turn, Kind.ASSIGNED, command, person=to, reason=_BY_HAND)


def retry_handler(turn: Turn, command: Command) -> None:
    _check_admin(turn, command)
    if turn.instance.withheld:
        raise Conflict("The request is held from its module; release it.", code="handler_held")
    if not turn.instance.callbacks:
        raise Conflict("No handler is waiting or has failed.", code="nothing_to_retry")
    callback = turn.instance.callbacks[0]
    _call_again(turn, callback)
    _record(turn, Kind.HANDLER_RETRIED, command, step=None, reason=callback.handler)


def release_handler(turn: Turn, command: Command) -> None:
    _end_hold(turn, command, Hold.RELEASED, Kind.HANDLER_RELEASED)
    for callback in turn.instance.callbacks[:1]:
        _call_again(turn, callback)


def dismiss_handler(turn: Turn, command: Command) -> None:
    """The callbacks stay, so that it can still be released."""
    _end_hold(turn, command, Hold.DISMISSED, Kind.HANDLER_DISMISSED)


def _end_hold(turn: Turn, command: Command, outcome: Hold, kind: Kind) -> None:
    _check_admin(turn, command)
    instance = turn.instance
    holds.place(turn)  # The admin may be quicker than the workflow.
    if not instance.withheld or instance.hold is outcome:
        problem = f"was already {instance.hold.lower()}" if instance.hold else "is not held"
        raise Conflict(f"The request's handler {problem}.", code="not_held")
    instance.hold = outcome
    _record(turn, kind, command, step=None)


def _call_again(turn: Turn, callback: PendingCallback) -> None:
    callback.attempt += 1
    callback.since, callback.error, callback.failed = turn.now, None, False


def _check_admin(turn: Turn, command: Command) -> None:
    actor = command.actor
    if actor == turn.instance.requester:
        raise Forbidden("Nobody repairs their own request.", code="own_request")
    if actor and not (turn.facts.active(actor) and turn.facts.holds(actor, ADMIN_ROLES)):
        raise Forbidden(f"{actor} is not an admin.")


def _eligible(turn: Turn, command: Command, seat: Seat | None = None) -> str:
    to = command.to or ""
    if objection := turn.objection(to, seat):
        raise Invalid.field("to", f"{to} {objection}", code="not_eligible")
    return to


def _record(turn: Turn, kind: Kind, command: Command, **details: object) -> None:
    turn.record(kind, actor=command.by, comment=command.comment, **details)
