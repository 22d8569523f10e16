"""Moving through the chain: opening steps, filling seats, and the ways an instance ends."""

from bisect import insort

from ntf import conditions
from ntf.approvals.chains import Step
from ntf.approvals.rules import additions, automatic, seats, watchers
from ntf.approvals.rules.automatic import FILED_ON_BEHALF, Verdict
from ntf.approvals.rules.change import Change
from ntf.approvals.rules.handlers import callbacks
from ntf.approvals.rules.routing import limits
from ntf.approvals.rules.state import Approval, Kind, OpenStep, Part, Seat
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


def advance(change: Change, last: Verdict | None = None) -> None:
    """Settles the open steps and opens those whose turn has come. With none left, approves."""
    instance = change.instance
    progress = None
    # An approval in one branch can fill or empty a seat in another that was settled before it.
    # So can a question that closes in one group start the clock of another.
    while progress != (reached := (len(instance.approvals), len(instance.questions))):
        progress = reached
        for at in list(instance.open_steps):
            last = _settle(change, at) or last
        ended = set(instance.ended)
        begun = ended | {at.step for at in instance.open_steps}
        for number, earlier in change.chain.waits_for.items():
            if number not in begun and earlier <= ended:
                last = _open(change, number) or last
                ended = set(instance.ended)
    if not instance.open_steps:
        unasked = Verdict(auto=True, reason=Phrase("No step applies"))
        finish(change, Status.APPROVED, last or unasked)


def reroute(change: Change) -> None:
    """Brings the open steps in line with the directory; does nothing if they already are."""
    if change.instance.open_steps:
        advance(change)


def approve(change: Change, at: OpenStep, seat: Seat, verdict: Verdict) -> None:
    fill(change, at, seat, verdict)
    advance(change, verdict)


def finish(change: Change, status: Status, verdict: Verdict) -> None:
    """Ends the instance, or hands it back to the requester."""
    instance = change.instance
    # An approval by timeout has closed the last tasks already, earlier in this change.
    held = {task.assignee for task in [*instance.tasks, *change.changed_tasks.values()]}
    concerned = sorted(held | {approval.actor for approval in instance.approvals})
    if Status.APPROVED not in (status, instance.status):
        instance.approved_lines = None
    instance.status = status
    leave_steps(change, _closing_words(status, verdict), verdict.actor)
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
            watchers=instance.watching,
        )
    callbacks.queue(change, _HANDLERS[status], verdict.actor, verdict.comment)


def leave_steps(change: Change, reason: str, by: str | None) -> None:
    instance = change.instance
    for seat in instance.open_seats:
        change.close_seat(seat, reason, by)
    instance.open_steps, instance.ended, instance.earlier_approvals = [], [], []


def fill(change: Change, at: OpenStep, seat: Seat, verdict: Verdict) -> bool:
    """Returns whether that ended the step."""
    instance, step, facts = change.instance, change.step(at), change.facts
    words, seen = _closing_words(Status.APPROVED, verdict), verdict.approved_revision
    seat.filled, seat.filled_by = True, verdict.actor
    kind = Kind.KEPT if seen else Kind.APPROVED
    change.record(kind, at, **vars(verdict), person=seat.owner, added=seat.added)
    change.close_seat(seat, words, verdict.actor)
    if verdict.actor:
        kept = seen not in (None, instance.revision)
        instance.approvals.append(Approval(at.step, verdict.actor, kept, bool(seat.added)))

    if seat.added:
        additions.release(change, at, seat)
        enough = at.decided
    elif step.limited and verdict.actor:
        seat.within_limit = limits.covers(facts, verdict.actor, step, at)
        enough = limits.covers(facts, verdict.acting_for or verdict.actor, step, at)
        enough = enough or limits.reached_stand_in(facts, instance.requester, step, at)
    else:
        enough = len(at.seats) - len(at.open_seats) >= seats_needed(step, at)
    if not enough:
        return False
    for other in at.open_seats:
        change.close_seat(other, words, verdict.actor)
        at.seats.remove(other)
    additions.review(change, at)
    at.decided = True
    if at.open_added:
        return False
    end(change, at, words, verdict.actor)
    return True


def end(change: Change, at: OpenStep, reason: str, by: str | None) -> None:
    instance = change.instance
    for seat in at.unfilled:
        change.close_seat(seat, reason, by)
    instance.open_steps.remove(at)
    if all(other.step != at.step for other in instance.open_steps):
        instance.ended.append(at.step)
        watchers.notify(change, at.step)
    seats.set_status(instance)


def seats_needed(step: Step, at: OpenStep) -> int:
    return len(at.seats) if step.mode == "ALL" else step.quorum or 1


def _open(change: Change, number: int) -> Verdict | None:
    """Returns the last verdict, if any part of the step approves itself."""
    instance, step, last = change.instance, change.chain.step(number), None
    whole = [] if step.per else [Part(number)]
    applies = number in instance.applicable_steps
    skipped = [part for part in instance.skipped_parts if part.step == number]
    for part in skipped or ([] if applies else whole):
        change.record(Kind.SKIPPED, part, reason=_why_skipped(step))
    opened = []
    for part in ([p for p in instance.parts if p.step == number] or whole) if applies else ():
        if automatic.wholly_covered(change, part):
            last = Verdict(instance.initiator, auto=True, reason=FILED_ON_BEHALF)
            change.record(Kind.APPROVED, part, **vars(last))
            instance.approvals.append(Approval(number, instance.initiator))
        else:
            opened.append(OpenStep(number, part.group, part.amount))
            insort(instance.open_steps, opened[-1], key=lambda at: at.step)
    if not opened:
        instance.ended.append(number)
        if applies:
            watchers.notify(change, number)
    for at in opened:
        seats.take_over_chosen(change, at)
        last = _settle(change, at) or last
    return last


def _settle(change: Change, at: OpenStep) -> Verdict | None:
    """Seats a step and invites its approvers, unless it approves itself: then says how."""
    moved = not at.decided and seats.reseat(change, at)
    additions.review(change, at)
    if not (at.decided or seats.can_finish(change, at)):
        return None
    in_question = change.in_question(at)
    for seat in at.open_seats:
        seat.questioned |= in_question
        verdict = None if at.decided else automatic.verdict_for(change, at, seat)
        if verdict and fill(change, at, seat, verdict):
            return verdict
    if additions.only_vacancies_left(at):
        seats.block(change, at, additions.GONE)
        return None
    seats.invite(change, at, "ntf.task.reassigned" if moved else "ntf.task.created")
    seats.tidy(change, at)
    return None


def _why_skipped(step: Step) -> Phrase:
    said = Phrase("The condition `%(condition)s` is false", condition=step.condition)
    if conditions.reads(step.condition or "", "requester", "attributes"):
        # That `grade != "VP"` is false would tell the grade.
        return Phrase("The step's condition is false").or_privately(said)
    return said


def _closing_words(status: Status, verdict: Verdict) -> str:
    """Completes "This task was …", as in "rejected" or "approved after a timeout"."""
    words = status.replace("_", " ").lower()
    return f"{words} after a timeout" if verdict.auto and verdict.actor is None else words
