"""An instance, as the rules see it and as `instances.state` stores it.

This is a stored format. No field may change its meaning. A new one needs a default and a test in
`Instance.format`, which keeps earlier releases off the instances whose field they would drop.
"""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from ntf.approvals.commands import Source
from ntf_client.payloads import HandlerName, Status


class TaskStatus(StrEnum):
    OPEN = "OPEN"
    REMINDED = "REMINDED"
    ESCALATED = "ESCALATED"
    DONE = "DONE"
    CANCELLED = "CANCELLED"


class Kind(StrEnum):
    """Of a timeline entry."""

    STARTED = "STARTED"
    SKIPPED = "SKIPPED"
    EXCLUDED = "EXCLUDED"
    FALLBACK = "FALLBACK"
    ASSIGNED = "ASSIGNED"
    UNASSIGNED = "UNASSIGNED"
    REASSIGNED = "REASSIGNED"
    BLOCKED = "BLOCKED"
    RESUMED = "RESUMED"
    REMINDED = "REMINDED"
    ESCALATED = "ESCALATED"
    STUCK = "STUCK"
    APPROVED = "APPROVED"
    REJECTED = "REJECTED"
    SENT_BACK = "SENT_BACK"
    REVISED = "REVISED"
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


@dataclass
class Seat:
    owner: str
    reason: str
    tasks: list[Task] = field(default_factory=list)  # the open ones
    filled: bool = False
    filled_by: str | None = None
    by_hand: bool = False
    replaces: str | None = None  # whom an admin took it from
    # Of `reason`. An earlier release may drop it, which loses only the translation.
    phrase: dict[str, Any] | None = None

    # The clock. It stands still, with no period, while the step is blocked and after a timeout.
    period_start: datetime | None = None
    level: int = 0
    reminded: bool = False
    timed_out: bool = False
    remind_at: datetime | None = None
    due_at: datetime | None = None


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

    # The current revision.
    revision: int = 0
    context: dict[str, Any] = field(default_factory=dict)
    submitted_by: str = ""
    applicable_steps: list[int] = field(default_factory=list)
    approved_by: list[str] = field(default_factory=list)

    # The current step.
    step: int | None = None
    seats: list[Seat] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    blocked_reason: str | None = None

    @property
    def format(self) -> int:
        """The earliest format that holds all of this state; at most `ntf.db.STATE_FORMAT`."""
        return 2 if self.hold else 1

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
        return [seat for seat in self.seats if not seat.filled]

    @property
    def tasks(self) -> list[Task]:
        return [task for seat in self.seats for task in seat.tasks]

    @property
    def stuck(self) -> bool:
        return any(seat.timed_out for seat in self.open_seats)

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
        """Everyone the current step concerns."""
        owners = {seat.owner for seat in self.seats}
        return owners | {task.assignee for task in self.tasks} | set(self.left_out)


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
