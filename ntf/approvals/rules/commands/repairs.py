"""An admin's moves."""

from ntf.access.permissions import ADMIN_ROLES
from ntf.approvals.commands import Command
from ntf.approvals.rules import additions, seats, steps
from ntf.approvals.rules.change import Change
from ntf.approvals.rules.commands.decisions import open_task
from ntf.approvals.rules.handlers import callbacks, holds
from ntf.approvals.rules.state import Hold, Kind, OpenStep, PendingCallback, Seat
from ntf.errors import Conflict, Forbidden, Invalid
from ntf.phrases import Phrase
from ntf_client.payloads import Status

_BY_HAND = Phrase("Chosen by an admin")
_NOT_HELD = {
    None: Phrase("The request's handler is not held."),
    Hold.RELEASED: Phrase("The request's handler was already released."),
    Hold.DISMISSED: Phrase("The request's handler was already dismissed."),
}


def reassign(change: Change, command: Command) -> None:
    check_admin(change, command.actor)
    at, seat, task = open_task(change.instance, command.task_id)
    moves_the_seat = task.assignee == seat.owner
    to = _eligible(change, command, at, seat)
    if to == task.assignee or (not moves_the_seat and any(t.assignee == to for t in seat.tasks)):
        problem = Phrase("%(person)s already has this task", person=to)
        raise Invalid.field("to", problem, code="not_eligible")

    _record(change, Kind.REASSIGNED, command, at, person=to, reason=_BY_HAND)
    if moves_the_seat:
        change.close_seat(seat, Phrase("reassigned"), command.by)
        seat.replaces = seat.replaces or seat.owner
        if waiting := additions.waiting_on(at, seat):
            additions.wait_for(change, at, waiting, to)
        seat.owner, seat.reason, seat.phrase, seat.by_hand = to, _BY_HAND, None, True
        seats.invite(change, at, "ntf.task.reassigned")
    else:
        change.close_task(seat, task, Phrase("reassigned"), command.by)
        change.open_task(at, seat, to, "ntf.task.reassigned", task.escalation_level)
    steps.reroute(change)


def assign(change: Change, command: Command) -> None:
    """Adds a seat to a blocked step, which then resumes if that is enough."""
    check_admin(change, command.actor)
    at = _blocked_step(change, command)
    if at.decided:  # Only added approvers are missing.
        vacant = at.open_added[0]
        vacant.owner = to = _eligible(change, command, at, vacant)
    else:
        to = _eligible(change, command, at)
        at.seats.append(Seat(to, _BY_HAND, by_hand=True))
    _record(change, Kind.ASSIGNED, command, at, person=to, reason=_BY_HAND)
    steps.reroute(change)


def _blocked_step(change: Change, command: Command) -> OpenStep:
    if change.instance.status is not Status.BLOCKED:
        raise Conflict("The request is not blocked; reassign its task.", code="not_blocked")
    meant = [
        at
        for at in change.instance.open_steps
        if at.blocked_reason
        and command.step in (None, at.step, change.step(at).id)
        and (command.group is None or str(command.group) == str(at.group_key))
    ]
    if not meant:
        raise Conflict(Phrase("That step is not blocked."), code="not_blocked")
    if len(meant) > 1:
        field = "step" if meant[0].step != meant[-1].step else "group"
        problem = Phrase("is required, since several are blocked")
        raise Invalid.field(field, problem, code=f"{field}_required")
    return meant[0]


def retry_handler(change: Change, command: Command) -> None:
    check_admin(change, command.actor)
    if change.instance.withheld:
        raise Conflict("The request is held from its module; release it.", code="handler_held")
    if not change.instance.callbacks:
        raise Conflict("No handler is waiting or has failed.", code="nothing_to_retry")
    callback = change.instance.callbacks[0]
    _call_again(change, callback)
    _record(change, Kind.HANDLER_RETRIED, command, step=None, reason=callbacks.named(callback))


def release_handler(change: Change, command: Command) -> None:
    _end_hold(change, command, Hold.RELEASED, Kind.HANDLER_RELEASED)
    for callback in change.instance.callbacks[:1]:
        _call_again(change, callback)


def dismiss_handler(change: Change, command: Command) -> None:
    """The callbacks stay, so that it can still be released."""
    _end_hold(change, command, Hold.DISMISSED, Kind.HANDLER_DISMISSED)


def _end_hold(change: Change, command: Command, outcome: Hold, kind: Kind) -> None:
    check_admin(change, command.actor)
    instance = change.instance
    holds.place(change)  # The admin may be quicker than the workflow.
    if not instance.withheld or instance.hold is outcome:
        raise Conflict(_NOT_HELD[instance.hold], code="not_held")
    instance.hold = outcome
    _record(change, kind, command, step=None)


def _call_again(change: Change, callback: PendingCallback) -> None:
    callback.attempt += 1
    callback.since, callback.error, callback.failed = change.now, None, False


def check_admin(change: Change, actor: str | None) -> None:
    if actor == change.instance.requester:
        raise Forbidden("Nobody repairs their own request.", code="own_request")
    if actor and not (change.facts.active(actor) and change.facts.holds(actor, ADMIN_ROLES)):
        raise Forbidden(Phrase("%(person)s is not an admin.", person=actor))


def _eligible(change: Change, command: Command, at: OpenStep, seat: Seat | None = None) -> str:
    to = command.to or ""
    if objection := change.objection(at, to, seat):
        problem = Phrase("%(person)s %(objection)s", person=to, objection=objection)
        raise Invalid.field("to", problem, code="not_eligible")
    return to


def _record(
    change: Change, kind: Kind, command: Command, at: OpenStep | None = None, **details: object
) -> None:
    change.record(kind, at, actor=command.by, comment=command.comment, **details)
