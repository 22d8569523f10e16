"""An approver's moves."""

from uuid import UUID

from ntf.approvals.commands import Command, Source
from ntf.approvals.rules import steps
from ntf.approvals.rules.change import Change
from ntf.approvals.rules.state import Instance, Kind, Seat, Task
from ntf.errors import Conflict, Forbidden
from ntf.phrases import Phrase
from ntf_client.payloads import Status


class TaskClosed(Conflict):
    """The rules keep only open tasks; whoever has the database adds who closed it and when."""

    code = "task_closed"


def decide(change: Change, command: Command) -> None:
    instance, actor = change.instance, command.actor
    if actor is None:
        raise Forbidden("A service never decides a task.", code="person_required")
    if change.source is Source.TEMPORAL and not change.facts.settings.decisions_allow_temporal:
        message = Phrase(
            "This organisation takes no decisions through Temporal. Use the API or console."
        )
        raise Forbidden(message, code="temporal_not_allowed")
    seat, task = open_task(instance, command.task_id) if command.task_id else _own(change, actor)
    via = change.who_can_act(task.assignee).get(actor)
    if objection := change.objection(actor, seat):
        message = Phrase(
            "%(person)s %(objection)s, and cannot decide this.", person=actor, objection=objection
        )
        raise Forbidden(message, code="not_eligible")
    if via is None:
        message = Phrase("This task is not %(person)s's to decide.", person=actor)
        raise Forbidden(message, code="not_an_approver")

    task.decision = command.command
    if actor not in instance.decided_by:
        instance.decided_by.append(actor)
    acting_for = None if actor == task.assignee else task.assignee
    verdict = steps.Verdict(actor, acting_for, via, command.comment, source=change.source)
    if command.command == "approve":
        steps.approve(change, seat, verdict)
    else:
        status = Status.REJECTED if command.command == "reject" else Status.SENT_BACK
        change.record(Kind(status), **vars(verdict), person=seat.owner)
        steps.finish(change, status, verdict)


def open_task(instance: Instance, task_id: UUID | None) -> tuple[Seat, Task]:
    for seat in instance.seats:
        for task in seat.tasks:
            if task.id == task_id:
                return seat, task
    raise TaskClosed("This task is closed.")


def _own(change: Change, actor: str) -> tuple[Seat, Task]:
    """The task that a command with no `task_id` must mean, if there can be no doubt."""
    instance = change.instance
    if instance.status is not Status.RUNNING:
        state = instance.status.replace("_", " ").lower()
        raise TaskClosed(Phrase("The request is %(status)s, so it has no open task.", status=state))
    if instance.revision > 1 or actor in instance.decided_by:
        revised = Phrase("The request has been revised, so name the task_id.")
        again = Phrase(
            "The request has had %(person)s's decision, so name the task_id.", person=actor
        )
        raise Conflict(revised if instance.revision > 1 else again, code="task_id_required")
    held = [(seat, task) for seat in instance.seats for task in seat.tasks]
    # Their own task first, then one that is delegated to them, then any: that one is refused.
    return max(
        held,
        key=lambda pair: (pair[1].assignee == actor, actor in change.who_can_act(pair[1].assignee)),
    )
