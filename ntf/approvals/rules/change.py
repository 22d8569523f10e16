"""One change to one instance, and everything that it leaves behind to be saved."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from ntf.approvals.cancel_windows import CancelWindow
from ntf.approvals.chains import Chain, Step
from ntf.approvals.commands import Source
from ntf.approvals.rules.facts import Facts
from ntf.approvals.rules.routing import Router
from ntf.approvals.rules.state import Entry, Instance, Kind, Seat, Task, TaskStatus
from ntf.ids import new_id
from ntf.phrases import Phrase, stored
from ntf_client.payloads import HandlerName


@dataclass(frozen=True)
class Registration:
    """What a module declared about a request type."""

    label: str
    context_schema: dict[str, Any] | None = None
    handler_task_queue: str | None = None
    handlers: tuple[HandlerName, ...] = ()
    taken_over: bool = False  # since a person raised this request
    cancel_window: CancelWindow | None = None


@dataclass
class Change:
    instance: Instance
    chain: Chain
    registration: Registration
    facts: Facts
    now: datetime
    source: Source | None = None

    entries: list[Entry] = field(default_factory=list)
    events: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    changed_tasks: dict[UUID, Task] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._problems = self.instance.problems

    def announce_resolved(self) -> None:
        """Once every rule has run, since many of them can end a problem."""
        if ended := self._problems - self.instance.problems:
            self.emit("ntf.instance.resolved", problems=sorted(ended))

    @property
    def step(self) -> Step:
        assert self.instance.step is not None
        return self.chain.steps[self.instance.step - 1]

    @property
    def router(self) -> Router:
        return Router(self.facts, self.instance.requester, self.instance.context)

    def objection(self, person: str, seat: Seat | None = None) -> str | None:
        """The test of eligibility, which every way into a seat passes last."""
        others = [other for other in self.instance.seats if other is not seat]
        if any(other.filled_by == person for other in others):
            return Phrase("has already decided this step")
        if any(other.owner == person for other in others):
            return Phrase("has another seat in this step")
        return self.router.objection(person, self.step, self.instance.approved_by)

    def barred(self) -> set[str]:
        """Who may not stand in for anyone in this step. The inbox query reads this too."""
        instance = self.instance
        if not instance.seats:
            return set()
        seated = {person for seat in instance.seats for person in (seat.owner, seat.filled_by)}
        earlier = instance.approved_by if self.step.same_approver == "DIFFERENT_PERSON" else []
        return {instance.requester, *filter(None, seated), *earlier}

    def who_can_act(self, holder: str) -> dict[str, tuple[str, ...]]:
        """Everyone who can use a holder's task now, each with the delegates in between."""
        instance, facts = self.instance, self.facts
        if not facts.active(holder):
            return {}
        able: dict[str, tuple[str, ...]] = {holder: ()}
        path = facts.delegates(holder, instance.request_type, instance.requester)
        barred = self.barred() if path else set()
        for hop, delegate in enumerate(path):
            reports_to_requester = facts.people[delegate].manager == instance.requester
            if not (reports_to_requester and facts.settings.delegation_bar_reports):
                able.update({} if delegate in barred else {delegate: tuple(path[:hop])})
        return able

    def record(self, kind: Kind, **details: Any) -> None:
        instance = self.instance
        instance.timeline_length += 1
        details.setdefault("step", instance.step)
        details["phrase"] = stored(details.get("reason"))
        self.entries.append(
            Entry(instance.timeline_length, self.now, kind, instance.revision, **details)
        )

    def emit(self, event: str, **data: Any) -> None:
        self.events.append((event, describe(self.instance, self.registration.label) | data))

    def emit_for_task(self, event: str, task: Task, **data: Any) -> None:
        about = {"task_id": task.id, "step": task.step, "assignee": task.assignee}
        self.emit(event, **about, step_name=self.step.label, **data)

    def announce(self, event: str, task: Task, only: list[str] | None = None) -> None:
        """Tells everyone who can act on a task, or only some of them."""
        self.changed_tasks[task.id] = task
        self.emit_for_task(
            event,
            task,
            approvers=only or list(self.who_can_act(task.assignee)),
            escalation_level=task.escalation_level,
            due_at=task.due_at,
        )

    def open_task(self, seat: Seat, assignee: str, event: str, level: int = 0) -> None:
        instance = self.instance
        assert instance.step is not None
        task = Task(new_id(), assignee, instance.step, instance.revision, self.now, level)
        task.due_at = seat.due_at
        seat.tasks.append(task)
        self.announce(event, task)

    def close_task(self, seat: Seat, task: Task, reason: str, by: str | None = None) -> None:
        seat.tasks.remove(task)
        task.status = TaskStatus.DONE if task.decision else TaskStatus.CANCELLED
        task.closed_at, task.closed_by, task.closed_reason = self.now, by, reason
        self.changed_tasks[task.id] = task
        self.emit_for_task(
            "ntf.task.closed", task, task_status=task.status, actor=by, reason=reason
        )

    def close_seat(self, seat: Seat, reason: str, by: str | None = None) -> None:
        """Closes a seat's tasks and stops its clock."""
        for task in list(seat.tasks):
            self.close_task(seat, task, reason, by)
        seat.period_start = seat.remind_at = seat.due_at = None
        seat.level, seat.reminded, seat.timed_out = 0, False, False


def describe(instance: Instance, label: str) -> dict[str, Any]:
    """What every event says about its instance."""
    return {
        "instance_id": instance.id,
        "request_type": instance.request_type,
        "label": label,
        "subject": instance.subject,
        "title": instance.title,
        "requester": instance.requester,
        "initiator": instance.initiator,
        "revision": instance.revision,
        "status": instance.status,
        "context": instance.context,
    }
