"""One request: its current revision, how far that has come, and what its module is owed."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from ntf.approvals.chains import Lines
from ntf.approvals.rules.state.lines import ApprovedLine, GroupKey, approved_amount
from ntf.approvals.rules.state.open_steps import OpenStep, Part, Question, Seat, Task
from ntf.values.amounts import Number
from ntf_client.payloads import HandlerName, Status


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
