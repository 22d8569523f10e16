"""An approver's moves."""

from uuid import UUID

from ntf.approvals.commands import Command, Source
from ntf.approvals.rules import steps
from ntf.approvals.rules.automatic import Verdict
from ntf.approvals.rules.change import Change
from ntf.approvals.rules.commands import cuts
from ntf.approvals.rules.state import Instance, Kind, OpenStep, Seat, Task
from ntf.errors import Conflict, Forbidden
from ntf.phrases import Phrase
from ntf_client.payloads import Status

Held = tuple[OpenStep, Seat, Task]


class TaskClosed(Conflict):
    """The rules keep only open tasks; whoever has the database adds who closed it and when."""

    code = "task_closed"


def theirs_to_decide(change: Change, command: Command) -> Held:
    instance, actor, task_id = change.instance, command.actor, command.task_id
    if actor is None:
        raise Forbidden("A service never decides a task.", code="person_required")
    if change.source is Source.TEMPORAL and not change.facts.settings.decisions_allow_temporal:
        message = Phrase(
            "This organisation takes no decisions through Temporal. Use the API or console."
        )
        raise Forbidden(message, code="temporal_not_allowed")
    at, seat, task = open_task(instance, task_id) if task_id else _own(change, actor)
    if objection := change.objection(at, actor, seat, authority=task.assignee):
        message = Phrase(
            "%(person)s %(objection)s, and cannot decide this.", person=actor, objection=objection
        )
        raise Forbidden(message, code="not_eligible")
    if actor not in change.able(task):
        message = Phrase("This task is not %(person)s's to decide.", person=actor)
        raise Forbidden(message, code="not_an_approver")
    return at, seat, task


def check_not_waiting(seat: Seat) -> None:
    if seat.waiting_for:
        message = Phrase("This task waits for %(person)s to decide first.", person=seat.waiting_for)
        raise Conflict(message, code="task_waiting")


def decide(change: Change, command: Command) -> None:
    at, seat, task = theirs_to_decide(change, command)
    instance, actor = change.instance, command.actor or ""
    via = change.able(task)[actor]
    if command.command == "approve":
        check_not_waiting(seat)
    lowered = cuts.check(change, at, command.lines or ())

    task.decision = command.command
    if actor not in instance.decided_by:
        instance.decided_by.append(actor)
    acting_for = None if actor == task.assignee else task.assignee
    said = {"actor": actor, "acting_for": acting_for, "comment": command.comment}
    verdict = Verdict(
        actor, acting_for, via, command.comment, source=change.source, lines=lowered or None
    )
    if lowered:
        cuts.make(change, lowered)
        change.emit_for_step("ntf.instance.adjusted", at, **said, lines=lowered)
    if command.command == "approve":
        steps.approve(change, at, seat, verdict)
    else:
        status = Status.REJECTED if command.command == "reject" else Status.SENT_BACK
        change.record(Kind(status), at, **vars(verdict), person=seat.owner, added=seat.added)
        steps.finish(change, status, verdict)


def open_task(instance: Instance, task_id: UUID | None) -> Held:
    for held in _open_tasks(instance):
        if held[2].id == task_id:
            return held
    raise TaskClosed("This task is closed.")


def _open_tasks(instance: Instance) -> list[Held]:
    return [(at, seat, t) for at in instance.open_steps for seat in at.unfilled for t in seat.tasks]


def _own(change: Change, actor: str) -> Held:
    """The task that a command with no `task_id` must mean, if there can be no doubt."""
    instance = change.instance
    if not (held := _open_tasks(instance)):
        state = instance.status.replace("_", " ").lower()
        raise TaskClosed(Phrase("The request is %(status)s, so it has no open task.", status=state))
    if instance.revision > 1 or actor in instance.decided_by:
        revised = Phrase("The request has been revised, so name the task_id.")
        again = Phrase(
            "The request has had %(person)s's decision, so name the task_id.", person=actor
        )
        raise Conflict(revised if instance.revision > 1 else again, code="task_id_required")
    theirs = [one for one in held if actor in change.who_can_act(one[0], one[2].assignee)]
    if len({(at.step, at.group) for at, _, _ in theirs}) > 1:
        message = Phrase("%(person)s holds several tasks, so name the task_id.", person=actor)
        raise Conflict(message, code="task_id_required")
    # Their own task first, then one that is delegated to them, then any: that one is refused.
    return max(theirs or held, key=lambda one: one[2].assignee == actor)
