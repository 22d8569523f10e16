"""One change to one instance, and everything that it leaves behind to be saved."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from ntf.approvals.cancel_windows import CancelWindow
from ntf.approvals.chains import Chain, Lines, Step
from ntf.approvals.chains.proposals import PROPOSAL
from ntf.approvals.commands import Source
from ntf.approvals.rules.facts import Facts
from ntf.approvals.rules.pauses import deadline
from ntf.approvals.rules.routing import limits
from ntf.approvals.rules.routing.expressions import Filing
from ntf.approvals.rules.routing.router import Route, Router
from ntf.approvals.rules.routing.second_admins import SecondAdminRouter
from ntf.approvals.rules.state import (
    Entry,
    GroupKey,
    Instance,
    Kind,
    OpenStep,
    Part,
    Question,
    QuestionStatus,
    ReadsAs,
    Seat,
    Task,
    TaskStatus,
)
from ntf.ids import new_id
from ntf.phrases import Phrase, stored
from ntf_client.payloads import HandlerName

_EARLIER: str = Phrase("approved an earlier step")
_IN_ANOTHER_BRANCH: str = Phrase("approved a step in another branch")
_QUESTION_ENDS: dict[QuestionStatus, tuple[Kind, str | None]] = {
    QuestionStatus.ANSWERED: (Kind.ANSWERED, None),
    QuestionStatus.WITHDRAWN: (Kind.QUESTION_WITHDRAWN, None),
    QuestionStatus.TASK_CLOSED: (Kind.QUESTION_CLOSED, Phrase("Its task has closed")),
    QuestionStatus.PERSON_LEFT: (Kind.QUESTION_CLOSED, Phrase("They are no longer active")),
}


@dataclass(frozen=True)
class Registration:
    """What a module declared about a request type."""

    label: str
    context_schema: dict[str, Any] | None = None
    handler_task_queue: str | None = None
    handlers: tuple[HandlerName, ...] = ()
    taken_over: bool = False  # since a person raised this request
    cancel_window: CancelWindow | None = None
    lines: Lines | None = None

    def filing(self, requester: str, context: Mapping[str, Any], chain: Chain) -> Filing:
        person = chain.reads_requester and not chain.requester_is_field(self.context_schema)
        return Filing(requester, context, self.lines, person)


@dataclass
class Change:
    instance: Instance
    chain: Chain
    registration: Registration
    facts: Facts
    now: datetime
    source: Source | None = None
    past: Sequence[Entry] = ()  # of the timeline, where approvals may be kept

    entries: list[Entry] = field(default_factory=list)
    events: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    changed_tasks: dict[UUID, Task] = field(default_factory=dict)
    changed_questions: dict[UUID, Question] = field(default_factory=dict)
    new_readers: set[tuple[str, ReadsAs]] = field(default_factory=set)
    former_watchers: set[str] = field(default_factory=set)
    # During a move: the open seats of the old version, by step id and group.
    former_seats: dict[tuple[str | None, GroupKey | None], list[Seat]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._problems = self.instance.problems
        for task in self.instance.tasks:
            if task.step_id is None:  # The first form of the state has neither.
                step = self.chain.step(task.step)
                task.step_id, task.step_name = step.id, step.label

    def announce_resolved(self) -> None:
        """Once every rule has run, since many of them can end a problem."""
        if ended := self._problems - self.instance.problems:
            self.emit("ntf.instance.resolved", problems=sorted(ended))

    def step(self, part: Part) -> Step:
        return self.chain.step(part.step)

    def router(self, at: OpenStep) -> Router:
        kind = SecondAdminRouter if self.instance.request_type == PROPOSAL else Router
        return kind(self.facts, Filing.of(self.instance), self.step(at), at, self._conflicts(at))

    def route(self, at: OpenStep, seated: Collection[str]) -> Route:
        return self.router(at).route(seated)

    def objection(
        self, at: OpenStep, person: str, seat: Seat | None = None, authority: str | None = None
    ) -> str | None:
        """The test of eligibility, which every way into a seat passes last.

        `authority` is whose limit counts, where the person acts for someone else.
        """
        others = [other for other in at.every_seat if other is not seat]
        if any(other.filled_by == person for other in others):
            return Phrase("has already decided this step")
        if any(other.owner == person for other in others):
            return Phrase("has another seat in this step")
        router = self.router(at)
        if (objection := router.objection(person)) or router.covers(authority or person):
            return objection
        if seat and seat.added:  # It lends the step no authority, so it needs none.
            return None
        if seat and limits.on_the_way(self.facts, self.instance.requester, router.step, at, seat):
            return None
        return limits.TOO_LOW

    def barred(self, at: OpenStep) -> set[str]:
        """Who may not stand in for anyone in a step. The inbox query reads this too."""
        seated = {person for seat in at.every_seat for person in (seat.owner, seat.filled_by)}
        return {self.instance.requester, *filter(None, seated), *self._conflicts(at)}

    def _conflicts(self, at: OpenStep) -> dict[str, str]:
        """DIFFERENT_PERSON binds both of two branches, or it would matter who clicks first."""
        chain, found = self.chain, {}
        strict = self.step(at).same_approver == "DIFFERENT_PERSON"
        for given in self.instance.approvals:
            if given.step and chain.side_by_side(given.step, at.step):
                if strict or chain.step(given.step).same_approver == "DIFFERENT_PERSON":
                    found[given.actor] = _IN_ANOTHER_BRANCH
            elif strict and given.step != at.step:
                found[given.actor] = _EARLIER
        return found

    def able(self, task: Task) -> dict[str, tuple[str, ...]]:
        """`who_can_act`, on an open task."""
        return self.who_can_act(self.instance.step_of(task), task.assignee)

    def who_can_act(self, at: OpenStep, holder: str) -> dict[str, tuple[str, ...]]:
        """Everyone who can use a holder's task now, each with the delegates in between."""
        instance, facts = self.instance, self.facts
        if not facts.active(holder):
            return {}
        able: dict[str, tuple[str, ...]] = {holder: ()}
        path = facts.delegates(holder, instance.request_type, instance.requester)
        barred = self.barred(at) if path else set()
        for hop, delegate in enumerate(path):
            reports_to_requester = facts.people[delegate].manager == instance.requester
            if not (reports_to_requester and facts.settings.delegation_bar_reports):
                able.update({} if delegate in barred else {delegate: tuple(path[:hop])})
        return able

    def record(self, kind: Kind, at: Part | None = None, **details: Any) -> None:
        """An entry about no step in particular is of the lowest open one."""
        instance = self.instance
        instance.timeline_length += 1
        if number := details.setdefault("step", at.step if at else instance.step):
            details |= {"step_id": self.chain.step(number).id, "group": at.group if at else None}
        details["phrase"] = stored(details.get("reason"))
        self.entries.append(
            Entry(instance.timeline_length, self.now, kind, instance.revision, **details)
        )

    def let_read(self, person: str, reason: ReadsAs) -> None:
        self.new_readers.add((person, reason))

    def emit(self, event: str, **data: Any) -> None:
        instance, about = self.instance, describe(self.instance, self.registration.label)
        if instance.lines and event.startswith("ntf.instance."):
            about["approved_lines"] = instance.approved_lines
        self.events.append((event, about | data))

    def emit_for_step(self, event: str, at: Part, **data: Any) -> None:
        step, group = self.step(at), {"group": at.group} if at.group else {}
        self.emit(event, step=at.step, step_id=step.id, step_name=step.label, **group, **data)

    def emit_for_task(self, event: str, task: Task, **data: Any) -> None:
        about = {"task_id": task.id, "step": task.step, "assignee": task.assignee}
        about |= {"group": task.group} if task.group else {}
        about |= {"added_by": task.added_by} if task.added_by else {}
        self.emit(event, **about, step_id=task.step_id, step_name=task.step_name, **data)

    def announce(self, event: str, task: Task, only: list[str] | None = None, **data: Any) -> None:
        """Tells everyone who can act on a task, or only some of them."""
        self.changed_tasks[task.id] = task
        self.emit_for_task(
            event,
            task,
            approvers=only or list(self.able(task)),
            escalation_level=task.escalation_level,
            due_at=task.due_at,
            **data,
        )

    def open_task(
        self, at: OpenStep, seat: Seat, assignee: str, event: str, level: int = 0
    ) -> None:
        task = Task(new_id(), assignee, at.step, self.instance.revision, self.now, level)
        task.step_id, task.step_name, task.group = self.step(at).id, self.step(at).label, at.group
        task.due_at, task.added_by, task.waiting_for = seat.due_at, seat.added_by, seat.waiting_for
        seat.tasks.append(task)
        self.announce(event, task)

    def close_task(self, seat: Seat, task: Task, reason: str, by: str | None = None) -> None:
        for question in [one for one in seat.questions if one.task_id == task.id]:
            self.close_question(seat, question, QuestionStatus.TASK_CLOSED)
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
        seat.awaits_answer = False

    def in_question(self, part: Part) -> bool:
        """Whether any question is open in the step, in whichever of its groups."""
        parts, step_id = self.instance.open_steps, self.step(part).id
        seats = [seat for at in parts if at.step == part.step for seat in at.unfilled]
        seats += [s for (id, _), some in self.former_seats.items() if id == step_id for s in some]
        return any(seat.questions for seat in seats)

    def announce_question(self, event: str, question: Question, task: Task, **data: Any) -> None:
        self.changed_questions[question.id] = question
        about = {"question_id": question.id, "asker": question.asker, "person": question.person}
        self.emit_for_task(event, task, **about, question_status=question.status, **data)

    def close_question(
        self, seat: Seat, question: Question, status: QuestionStatus, **said: Any
    ) -> None:
        """With the seat's last question its pause ends. The next routing sets the deadlines."""
        seat.questions.remove(question)
        question.status, question.closed_at = status, self.now
        if seat.pauses and not seat.questions:
            seat.pauses[-1].end = min(seat.pauses[-1].end, self.now)
        (kind, reason), task = _QUESTION_ENDS[status], seat.task(question.task_id)
        about: dict[str, Any] = {"question_id": question.id, "person": question.person}
        source = self.source if said else None
        self.record(kind, step=None, reason=reason, source=source, **about, **said)
        event = "ntf.question.answered" if kind is Kind.ANSWERED else "ntf.question.closed"
        approvers = [] if status is QuestionStatus.TASK_CLOSED else list(self.able(task))
        self.announce_question(event, question, task, approvers=approvers, **said)

    def set_deadlines(self, at: OpenStep, seat: Seat) -> None:
        step = self.step(at)

        def after(hours: float | None) -> datetime | None:
            if hours is None or seat.period_start is None:
                return None
            calendar = self.facts.calendar(seat.owner) if step.clock == "WORKING" else None
            return deadline(seat.period_start, hours, seat.pauses, calendar)

        seat.remind_at = None if seat.reminded else after(step.remind_after_hours)
        seat.due_at = after(step.escalate_after_hours)
        for task in seat.tasks:
            # A task that has timed out keeps the time it was due.
            if seat.due_at and task.due_at != seat.due_at:
                task.due_at = seat.due_at
                self.changed_tasks[task.id] = task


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
        **({"approved_amount": instance.approved_amount} if instance.lines else {}),
    }
