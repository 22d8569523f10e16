"""Moving through the chain: opening steps, filling seats, and the ways an instance ends."""

from dataclasses import dataclass

from ntf.approvals.commands import Source
from ntf.approvals.rules import callbacks, seats
from ntf.approvals.rules.change import Change
from ntf.approvals.rules.state import Kind, Seat
from ntf.phrases import Phrase
from ntf_client.payloads import HandlerName, Status

_HANDLERS: dict[Status, HandlerName] = {
    Status.APPROVED: "on_approved",
    Status.REJECTED: "on_rejected",
    Status.SENT_BACK: "on_sent_back",
    Status.CANCELLED: "on_cancelled",
}
_OUTCOMES = {
    Status.APPROVED: Phrase("Approved"),
    Status.REJECTED: Phrase("Rejected"),
    Status.CANCELLED: Phrase("Cancelled"),
}
FILED_ON_BEHALF = Phrase("Filed on behalf (FULL)")


@dataclass(frozen=True)
class Verdict:
    """Who decided, and how. A timeout has no actor."""

    actor: str | None = None
    acting_for: str | None = None
    via: tuple[str, ...] = ()
    comment: str | None = None
    auto: bool = False
    reason: str | None = None
    source: Source | None = None


def advance(change: Change, last: Verdict | None = None) -> None:
    """Opens the next step that needs a person, or approves the instance if none does."""
    instance = change.instance
    for number in range((instance.step or 0) + 1, len(change.chain.steps) + 1):
        instance.step, instance.status = number, Status.RUNNING
        if number not in instance.applicable_steps:
            change.record(Kind.SKIPPED, reason=why_skipped(change))
        elif wholly_covered(change):
            last = Verdict(instance.initiator, auto=True, reason=FILED_ON_BEHALF)
            change.record(Kind.APPROVED, **vars(last))
            _remember(instance.approved_by, instance.initiator)
        elif not (last := _settle(change)):
            return
    finish(change, Status.APPROVED, last or Verdict(auto=True, reason=Phrase("No step applies")))


def why_skipped(change: Change) -> Phrase:
    return Phrase("The condition `%(condition)s` is false", condition=change.step.condition)


def reroute(change: Change) -> None:
    """Brings the open step in line with the directory; does nothing if it already is."""
    if change.instance.status in (Status.RUNNING, Status.BLOCKED) and (last := _settle(change)):
        advance(change, last)


def approve(change: Change, seat: Seat, verdict: Verdict) -> None:
    if _fill(change, seat, verdict):
        advance(change, verdict)
    else:
        seats.tidy(change)


def finish(change: Change, status: Status, verdict: Verdict) -> None:
    """Ends the instance, or hands it back to the requester."""
    instance = change.instance
    # An approval by timeout has closed the last tasks already, earlier in this change.
    held = [*instance.tasks, *change.changed_tasks.values()]
    in_this_step = filter(None, (seat.filled_by for seat in instance.seats))
    concerned = sorted({*instance.approved_by, *in_this_step, *(task.assignee for task in held)})
    instance.status = status
    leave_step(change, _closing_words(status, verdict), verdict.actor)
    instance.step = None
    said = {"actor": verdict.actor, "acting_for": verdict.acting_for, "comment": verdict.comment}
    if status is Status.SENT_BACK:
        change.emit("ntf.instance.sent_back", **said)
    else:
        instance.closed_at = instance.closed_at or change.now
        # A step's own entry already says whether it was automatic.
        unasked = status is Status.APPROVED and not instance.applicable_steps
        outcome = Phrase("Approved: no step applies") if unasked else _OUTCOMES[status]
        change.record(Kind.COMPLETED, auto=unasked, reason=outcome)
        change.emit(
            "ntf.instance.completed",
            **said,
            auto=verdict.auto,
            reason=verdict.reason,
            approvers=concerned,
        )
    callbacks.queue(change, _HANDLERS[status], verdict.actor, verdict.comment)


def leave_step(change: Change, reason: str, by: str | None) -> None:
    instance = change.instance
    for seat in instance.seats:
        change.close_seat(seat, reason, by)
    instance.seats, instance.left_out, instance.blocked_reason = [], [], None


def _settle(change: Change) -> Verdict | None:
    """Seats the step and invites its approvers, unless it approves itself: then says how."""
    moved = seats.reseat(change)
    if not seats.can_finish(change):
        return None
    # A person whom an admin chose is always asked.
    waiting = [seat for seat in change.instance.open_seats if not seat.tasks and not seat.by_hand]
    for seat in waiting:
        if (verdict := automatic_verdict(change, seat)) and _fill(change, seat, verdict):
            return verdict
    seats.invite(change, "ntf.task.reassigned" if moved else "ntf.task.created")
    seats.tidy(change)
    return None


def automatic_verdict(change: Change, seat: Seat) -> Verdict | None:
    """How a seat fills itself, if it does: by carry-over, or by who filed the request."""
    instance, step = change.instance, change.step
    if step.never_auto:
        return None
    if step.same_approver == "CARRY_OVER" and seat.owner in instance.approved_by:
        return Verdict(seat.owner, auto=True, reason=Phrase("Carried over from an earlier step"))
    if _covered(change):
        via = change.who_can_act(seat.owner).get(instance.initiator)
        if via is not None:
            acting_for = None if seat.owner == instance.initiator else seat.owner
            reason = Phrase("Filed on behalf by someone who could approve it")
            return Verdict(instance.initiator, acting_for, via, auto=True, reason=reason)
    return None


def wholly_covered(change: Change) -> bool:
    """Whether filing on behalf approves the step with no seat."""
    return change.chain.on_behalf_mode == "FULL" and _covered(change)


def seats_needed(change: Change) -> int:
    return len(change.instance.seats) if change.step.mode == "ALL" else change.step.quorum or 1


def _covered(change: Change) -> bool:
    instance = change.instance
    return (
        change.chain.on_behalf_mode != "NONE"
        and instance.requester != instance.initiator == instance.submitted_by
        and change.facts.active(instance.initiator)
        and not change.step.never_auto
    )


def _fill(change: Change, seat: Seat, verdict: Verdict) -> bool:
    """Returns whether that completed the step."""
    instance = change.instance
    words = _closing_words(Status.APPROVED, verdict)
    seat.filled, seat.filled_by = True, verdict.actor
    change.record(Kind.APPROVED, **vars(verdict), person=seat.owner)
    change.close_seat(seat, words, verdict.actor)

    if sum(seat.filled for seat in instance.seats) < seats_needed(change):
        return False
    for approver in filter(None, (seat.filled_by for seat in instance.seats)):
        _remember(instance.approved_by, approver)
    leave_step(change, words, verdict.actor)
    return True


def _closing_words(status: Status, verdict: Verdict) -> str:
    """Completes "This task was …", as in "rejected" or "approved after a timeout"."""
    words = status.replace("_", " ").lower()
    return f"{words} after a timeout" if verdict.auto and verdict.actor is None else words


def _remember(people: list[str], person: str) -> None:
    if person not in people:
        people.append(person)
