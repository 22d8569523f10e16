"""What has happened to an instance. Entries are rows of their own, beside its state."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from ntf.approvals.commands import Source, When
from ntf.approvals.rules.state.lines import ApprovedLine, Group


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
