"""A step while it is open: its seats, and their tasks and questions."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from ntf.approvals.commands import When
from ntf.approvals.rules.pauses import Pause
from ntf.approvals.rules.state.lines import Group, GroupKey
from ntf.values.amounts import Number


class TaskStatus(StrEnum):
    OPEN = "OPEN"
    REMINDED = "REMINDED"
    ESCALATED = "ESCALATED"
    DONE = "DONE"
    CANCELLED = "CANCELLED"


class QuestionStatus(StrEnum):
    OPEN = "OPEN"
    ANSWERED = "ANSWERED"
    WITHDRAWN = "WITHDRAWN"
    TASK_CLOSED = "TASK_CLOSED"
    PERSON_LEFT = "PERSON_LEFT"


@dataclass
class Task:
    id: UUID
    assignee: str
    step: int
    revision: int
    created_at: datetime
    escalation_level: int = 0
    status: TaskStatus = TaskStatus.OPEN
    due_at: datetime | None = None
    closed_at: datetime | None = None
    closed_by: str | None = None
    closed_reason: str | None = None
    # approve, reject or send_back, when a person decided through this task
    decision: str | None = None
    step_id: str | None = None
    step_name: str | None = None
    group: Group | None = None
    # Both as its seat has them.
    added_by: str | None = None
    waiting_for: str | None = None


@dataclass
class Question:
    id: UUID
    task_id: UUID
    asker: str
    person: str  # who is asked
    asked_at: datetime
    command_id: str | None = None  # by which a repeated call finds it
    status: QuestionStatus = QuestionStatus.OPEN
    closed_at: datetime | None = None


@dataclass
class Seat:
    owner: str
    reason: str
    tasks: list[Task] = field(default_factory=list)  # the open ones
    filled: bool = False
    filled_by: str | None = None
    by_hand: bool = False
    replaces: str | None = None  # whom an admin took it from
    within_limit: bool = False  # of whoever filled it, when they did
    # Of `reason`. An earlier release may drop it, which loses only the translation.
    phrase: dict[str, Any] | None = None
    waiting_for: str | None = None  # the owner of a seat that was added before this one

    # Of an added approver's seat.
    added: When | None = None
    added_by: str | None = None
    vacant: bool = False  # while its owner cannot decide

    # The clock. It stands still, with no period, while the step is blocked and after a timeout.
    period_start: datetime | None = None
    level: int = 0
    reminded: bool = False
    timed_out: bool = False
    remind_at: datetime | None = None
    due_at: datetime | None = None

    questions: list[Question] = field(default_factory=list)  # the open ones, of all its tasks
    pauses: list[Pause] = field(default_factory=list)
    questioned: bool = False  # Its step has had an open question, so it never fills itself.
    awaits_answer: bool = False  # Its timeout would have approved, but for an open question.

    def task(self, task_id: UUID) -> Task:
        return next(task for task in self.tasks if task.id == task_id)


@dataclass
class Part:
    """A step as one revision calls for it: once, or once for each group."""

    step: int
    group: Group | None = None
    amount: Number | None = None  # that a limit must cover

    @property
    def group_key(self) -> GroupKey | None:
        return self.group.key if self.group else None


@dataclass
class OpenStep(Part):
    seats: list[Seat] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    blocked_reason: str | None = None
    added: list[Seat] = field(default_factory=list)  # not among `seats`, which are counted
    decided: bool = False  # by its own seats, so it waits only for added ones

    @property
    def open_seats(self) -> list[Seat]:
        return [seat for seat in self.seats if not seat.filled]

    @property
    def open_added(self) -> list[Seat]:
        return [seat for seat in self.added if not seat.filled]

    @property
    def every_seat(self) -> list[Seat]:
        return self.seats + self.added

    @property
    def unfilled(self) -> list[Seat]:
        return self.open_seats + self.open_added

    @property
    def tasks(self) -> list[Task]:
        return [task for seat in self.every_seat for task in seat.tasks]

    @property
    def stuck(self) -> bool:
        return any(seat.timed_out for seat in self.unfilled)
