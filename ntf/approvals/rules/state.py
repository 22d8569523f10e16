"""An instance, as the rules see it and as `instances.state` stores it.

This is a stored format. No field may change its meaning. A new one needs a default and a test in
`Instance.format`, which keeps earlier releases off the instances whose field they would drop.
An instance that is not `extended` is stored in the first release's form: see `writing.formats`.
"""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from ntf.amounts import Number, total
from ntf.approvals.chains import Lines
from ntf.approvals.commands import Source, When
from ntf.approvals.rules.pauses import Pause
from ntf_client.payloads import HandlerName, Status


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


class Kind(StrEnum):
    """Of a timeline entry."""

    STARTED = "STARTED"
    SKIPPED = "SKIPPED"
    EXCLUDED = "EXCLUDED"
    FALLBACK = "FALLBACK"
    ASSIGNED = "ASSIGNED"
    UNASSIGNED = "UNASSIGNED"
    REASSIGNED = "REASSIGNED"
    ADDED = "ADDED"
    NOTIFIED = "NOTIFIED"
    WATCHED = "WATCHED"
    UNWATCHED = "UNWATCHED"
    BLOCKED = "BLOCKED"
    RESUMED = "RESUMED"
    REMINDED = "REMINDED"
    ESCALATED = "ESCALATED"
    STUCK = "STUCK"
    APPROVED = "APPROVED"
    KEPT = "KEPT"
    REJECTED = "REJECTED"
    SENT_BACK = "SENT_BACK"
    REVISED = "REVISED"
    MOVED = "MOVED"
    COMMENTED = "COMMENTED"  # Never stored here: a reader's timeline takes it from the comments.
    ASKED = "ASKED"
    ANSWERED = "ANSWERED"
    QUESTION_WITHDRAWN = "QUESTION_WITHDRAWN"
    QUESTION_CLOSED = "QUESTION_CLOSED"
    WITHDRAWN = "WITHDRAWN"
    CANCELLED = "CANCELLED"
    COMPLETED = "COMPLETED"
    REFUSED = "REFUSED"
    HANDLER_CALLED = "HANDLER_CALLED"
    HANDLER_FAILED = "HANDLER_FAILED"
    HANDLER_RETRIED = "HANDLER_RETRIED"
    HANDLER_HELD = "HANDLER_HELD"
    HANDLER_RELEASED = "HANDLER_RELEASED"
    HANDLER_DISMISSED = "HANDLER_DISMISSED"


class Hold(StrEnum):
    """On the callbacks of a request that was raised before a service took its type over."""

    HELD = "HELD"
    RELEASED = "RELEASED"
    DISMISSED = "DISMISSED"


class ReadsAs(StrEnum):
    """Why someone with no task may read a request."""

    ASKED = "ASKED"
    WATCHER = "WATCHER"
    TOLD = "TOLD"  # by a step's `notify`


GroupKey = str | int | bool
LineId = str | int


@dataclass(frozen=True)
class Group:
    """The lines that share a value of the field that a step is `per`."""

    key: GroupKey
    amount: Number


@dataclass(frozen=True)
class ApprovedLine:
    id: LineId
    claimed: Number
    approved: Number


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


@dataclass(frozen=True)
class Approval:
    """One that counts in the current revision."""

    step: int  # 0 for an ended step of an instance that is not extended
    actor: str
    kept: bool = False  # given on an earlier revision
    added: bool = False  # by an added approver


@dataclass(frozen=True)
class Watcher:
    person: str
    added_by: str | None = None  # nobody, if a step's `notify` found them


@dataclass(frozen=True)
class EarlierApproval:
    """One that outlived an edit or a move. It fills its seat if its step finds them again."""

    step_id: str
    group_key: GroupKey | None
    actor: str
    acting_for: str | None
    via: tuple[str, ...]
    revision: int  # that they saw


@dataclass
class PendingCallback:
    number: int
    handler: HandlerName
    task_queue: str  # for when the request type no longer names one
    revision: int
    context: dict[str, Any]
    actor: str | None
    comment: str | None
    since: datetime
    attempt: int = 1
    error: str | None = None
    # Failed for good: nothing more is called until an admin retries it.
    failed: bool = False
    approved_lines: list[ApprovedLine] | None = None


@dataclass
class Instance:
    id: UUID
    request_type: str
    subject: str
    requester: str
    initiator: str
    version: int
    created_at: datetime
    title: str | None = None
    cancellable_until: datetime | None = None

    status: Status = Status.RUNNING
    closed_at: datetime | None = None
    decided_by: list[str] = field(default_factory=list)  # in any revision
    timeline_length: int = 0
    callbacks: list[PendingCallback] = field(default_factory=list)
    callbacks_made: int = 0  # the last callback's number
    hold: Hold | None = None

    # Whether it holds, or has held, anything that the first release does not know.
    extended: bool = False
    lines: Lines | None = None
    watchers: list[Watcher] = field(default_factory=list)

    # The current revision.
    revision: int = 0
    context: dict[str, Any] = field(default_factory=dict)
    submitted_by: str = ""
    sees_requester: bool = False  # as in `Filing`
    applicable_steps: list[int] = field(default_factory=list)
    # Of the steps with groups or an amount: the parts that apply, and those that do not.
    parts: list[Part] = field(default_factory=list)
    skipped_parts: list[Part] = field(default_factory=list)
    approved_lines: list[ApprovedLine] | None = None  # as they stand; none once it has failed
    earlier_approvals: list[EarlierApproval] = field(default_factory=list)
    additions: int = 0  # how many approvers were added
    notified_steps: list[str] = field(default_factory=list)  # by id

    # How far it has come.
    approvals: list[Approval] = field(default_factory=list)
    ended: list[int] = field(default_factory=list)
    open_steps: list[OpenStep] = field(default_factory=list)  # lowest first

    @property
    def format(self) -> int:
        """The earliest format that holds all of this state; at most `ntf.db.STATE_FORMAT`."""
        return 3 if self.extended else 2 if self.hold else 1

    @property
    def step(self) -> int | None:
        """The lowest open one."""
        return self.open_steps[0].step if self.open_steps else None

    @property
    def blocked_reason(self) -> str | None:
        return next(filter(None, (at.blocked_reason for at in self.open_steps)), None)

    @property
    def approved_amount(self) -> Number | None:
        return approved_amount(self.approved_lines)

    def step_of(self, task: Task) -> OpenStep:
        """For an open task."""
        return next(at for at in self.open_steps if (at.step, at.group) == (task.step, task.group))

    @property
    def watching(self) -> list[str]:
        return [watcher.person for watcher in self.watchers]

    @property
    def may_call_back(self) -> bool:
        return bool(self.callbacks) or not self.status.final

    @property
    def withheld(self) -> bool:
        return self.hold in (Hold.HELD, Hold.DISMISSED)

    @property
    def held(self) -> bool:
        """Withheld, and waiting for an admin to say what is to happen."""
        return self.hold is Hold.HELD and self.may_call_back

    @property
    def open_seats(self) -> list[Seat]:
        return [seat for at in self.open_steps for seat in at.unfilled]

    @property
    def tasks(self) -> list[Task]:
        return [task for at in self.open_steps for task in at.tasks]

    @property
    def questions(self) -> list[Question]:
        return [question for seat in self.open_seats for question in seat.questions]

    @property
    def stuck(self) -> bool:
        return any(at.stuck for at in self.open_steps)

    @property
    def handler_failed(self) -> bool:
        return not self.withheld and any(callback.error for callback in self.callbacks)

    @property
    def problems(self) -> set[str]:
        """What admins are alerted to, while it lasts."""
        holds = {
            "BLOCKED": self.status is Status.BLOCKED,
            "STUCK": self.stuck,
            "HANDLER_FAILED": self.handler_failed,
            "HANDLER_HELD": self.held,
        }
        return {problem for problem, present in holds.items() if present}

    @property
    def deadline(self) -> datetime | None:
        moments = [moment for seat in self.open_seats for moment in (seat.remind_at, seat.due_at)]
        return min(filter(None, moments), default=None)

    @property
    def people(self) -> set[str]:
        """Everyone the open steps concern."""
        owners = {seat.owner for at in self.open_steps for seat in at.every_seat}
        left_out = {person for at in self.open_steps for person in at.left_out}
        asked = {question.person for question in self.questions}
        return owners | left_out | asked | {task.assignee for task in self.tasks}


def approved_amount(lines: list[ApprovedLine] | None) -> Number | None:
    return None if lines is None else total(line.approved for line in lines)


@dataclass(frozen=True)
class Entry:
    """One line of the timeline. Reasons name nobody, so that erasing a person is simple."""

    seq: int
    at: datetime
    kind: Kind
    revision: int
    step: int | None = None
    actor: str | None = None
    acting_for: str | None = None
    via: tuple[str, ...] = ()  # delegates between `acting_for` and `actor`
    person: str | None = None  # who was chosen, left out or reminded
    auto: bool = False
    comment: str | None = None
    reason: str | None = None
    context: dict[str, Any] | None = None  # on the entry that begins a revision
    source: Source | None = None  # of a person's decision
    former_title: str | None = None  # if this revision changed it; empty if there was none
    phrase: dict[str, Any] | None = None  # `reason` as a template and arguments
    step_id: str | None = None
    group: Group | None = None
    lines: list[ApprovedLine] | None = None  # that this approval cut
    approved_revision: int | None = None  # that a kept approval was given on
    question_id: UUID | None = None
    attachments: tuple[UUID, ...] | None = None  # of an answer
    added: When | None = None  # on an addition, and on the approval that answers it
