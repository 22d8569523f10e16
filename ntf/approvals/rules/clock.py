"""What happens when nobody acts: reminders, escalation and timeouts."""

from datetime import datetime, timedelta

from ntf.approvals.chains import MAX_SEATS
from ntf.approvals.rules import additions, steps
from ntf.approvals.rules.automatic import Verdict
from ntf.approvals.rules.change import Change
from ntf.approvals.rules.handlers import callbacks
from ntf.approvals.rules.pauses import deadline
from ntf.approvals.rules.state import Instance, Kind, OpenStep, Seat, TaskStatus
from ntf.directory.hours.working_time import Calendar
from ntf.phrases import Phrase
from ntf_client.payloads import Status


def tick(change: Change) -> None:
    """Applies whatever is due: one deadline for each seat, however long the outage was."""
    instance = change.instance
    steps.reroute(change)
    waiting = [(at, seat) for at in instance.open_steps for seat in at.unfilled]
    for at, seat in waiting:
        # A seat that an earlier one's timeout closed has no deadlines left.
        if seat.due_at and seat.due_at <= change.now:
            if seat.level < change.step(at).max_levels:
                _escalate(change, at, seat)
            else:
                _time_out(change, at, seat)
        elif seat.remind_at and seat.remind_at <= change.now:
            _remind(change, at, seat)
    callbacks.watch(change)


def next_tick(instance: Instance) -> datetime | None:
    return min(filter(None, [instance.deadline, callbacks.overdue_at(instance)]), default=None)


def leave_out(change: Change, since: datetime) -> None:
    """Nobody could act from then until now, so every clock gets that time back."""
    for at in change.instance.open_steps:
        for seat in at.unfilled:
            working = change.step(at).clock == "WORKING"
            _set_back(
                seat, since, change.now, change.facts.calendar(seat.owner) if working else None
            )
            change.set_deadlines(at, seat)
    for callback in change.instance.callbacks[:1]:
        callback.since = min(callback.since + (change.now - since), change.now)


def _set_back(seat: Seat, since: datetime, now: datetime, calendar: Calendar | None) -> None:
    lost = calendar.time_between(since, now) if calendar else now - since
    if not lost:
        return

    def later(moment: datetime) -> datetime:
        return deadline(moment, lost / timedelta(hours=1), (), calendar)

    if seat.period_start:
        seat.period_start = min(later(seat.period_start), now)
    for pause in seat.pauses:
        pause.start, pause.end = later(pause.start), later(pause.end)


def _remind(change: Change, at: OpenStep, seat: Seat) -> None:
    seat.reminded, seat.remind_at = True, None
    for task in seat.tasks:
        if task.status is TaskStatus.OPEN:
            task.status = TaskStatus.REMINDED
        change.record(Kind.REMINDED, at, person=task.assignee, reason=Phrase("No decision yet"))
        change.announce("ntf.task.reminded", task)


def _escalate(change: Change, at: OpenStep, seat: Seat) -> None:
    seat.level += 1
    seat.period_start, seat.reminded = change.now, False
    change.set_deadlines(at, seat)
    for task in seat.tasks:
        task.status = TaskStatus.ESCALATED
        change.changed_tasks[task.id] = task

    targets = _targets(change, at, seat)
    if not targets:
        reason = Phrase("Level %(level)s has nobody more to go to", level=seat.level)
        change.record(Kind.ESCALATED, at, reason=reason)
    for person in targets:
        reason = Phrase("No decision in time: level %(level)s", level=seat.level)
        change.record(Kind.ESCALATED, at, person=person, reason=reason)
        change.open_task(at, seat, person, "ntf.task.escalated", seat.level)


def _targets(change: Change, at: OpenStep, seat: Seat) -> list[str]:
    instance, step = change.instance, change.step(at)
    if step.escalate_to == "NEXT_MANAGER":
        groups = [[manager] for manager in change.facts.managers(seat.owner)]
    elif step.escalate_to == "ROLE":
        requester = change.facts.people[instance.requester]
        found = change.router(at).role_holders(step.escalate_args, requester)
        groups = [people for people, _ in found]
    else:
        groups = [list(dict.fromkeys(step.escalate_args.named))]

    # Where one approval is enough, a second task for the same person would only be noise.
    asked = [
        task
        for other in (at.seats if step.mode == "ANY" and not seat.added else [seat])
        for task in other.tasks
        if task.escalation_level
    ]
    for group in groups:
        eligible = []
        for person in group:
            if objection := change.objection(at, person, seat):
                if person not in at.left_out:
                    at.left_out.append(person)
                    change.record(Kind.EXCLUDED, at, person=person, reason=objection)
            elif person != seat.owner and not (
                seat.added and additions.needed_later(change, at, person)
            ):
                eligible.append(person)
        fresh = [person for person in eligible if all(task.assignee != person for task in asked)]
        just_asked = any(t.assignee in eligible and t.escalation_level == seat.level for t in asked)
        if fresh or just_asked:
            return fresh[:MAX_SEATS]
    return []


def _time_out(change: Change, at: OpenStep, seat: Seat) -> None:
    step = change.step(at)
    verdict = Verdict(auto=True, reason=Phrase("Timeout: nobody decided in time"))
    approves = step.timeout_action == "APPROVE" and not step.never_auto
    if step.timeout_action == "REJECT":
        change.record(Kind.REJECTED, at, **vars(verdict), person=seat.owner, added=seat.added)
        steps.finish(change, Status.REJECTED, verdict)
    elif approves and not change.in_question(at):
        steps.approve(change, at, seat, verdict)
    else:
        if not at.stuck:
            reason = (
                Phrase("Nobody decided in time, and a question is still open")
                if approves
                else Phrase("Nobody decided in time, and there is no level left")
            )
            change.record(Kind.STUCK, at, person=seat.owner, reason=reason)
            change.emit_for_step("ntf.instance.stuck", at, reason=reason)
        seat.timed_out, seat.awaits_answer = True, approves
        seat.period_start = seat.remind_at = seat.due_at = None
