"""Instances and tasks, as callers see them."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, model_validator

from ntf.approvals.chains import Lines
from ntf.approvals.commands import Decision, Source, When
from ntf.approvals.rules.state import ApprovedLine, Group, Kind, QuestionStatus, TaskStatus, Watcher
from ntf.phrases import Phrased, restored
from ntf.values.amounts import Number
from ntf_client.payloads import HandlerName, Status


class TaskView(BaseModel):
    id: UUID
    instance_id: UUID
    request_type: str
    label: str
    subject: str
    title: str | None
    requester: str
    step: int
    step_id: str
    step_name: str
    group: Group | None = None
    revision: int
    assignee: str
    # For a delegate: whose task it is, and the delegates that it passed on the way.
    acting_for: str | None = None
    via: list[str] = []
    added_by: str | None = None  # on an added approver's task
    waiting_for: str | None = None  # someone added before it, until whom it cannot be approved
    status: TaskStatus
    escalation_level: int
    created_at: datetime
    due_at: datetime | None
    closed_at: datetime | None
    closed_by: str | None
    closed_reason: str | None


class InboxTask(TaskView):
    context: dict[str, Any]
    can_act: bool = True
    decision: Decision | None = None
    instance_status: Status | None = None
    lines: Lines | None = None  # where the context has them
    per: str | None = None  # the field of a line that `group` goes by
    can_cut: bool = False
    can_add: bool = False
    approved_lines: list[ApprovedLine] | None = None
    approved_amount: Number | None = None
    asked: list[str] = []  # the people who have yet to answer its questions
    answered: bool = False  # Some question of its own has been.


class QuestionView(BaseModel):
    id: UUID
    instance_id: UUID
    request_type: str
    label: str
    subject: str
    title: str | None
    requester: str
    task_id: UUID
    asker: str
    person: str  # who is asked
    status: QuestionStatus
    text: str | None  # null once erased
    answer: str | None
    asked_at: datetime
    closed_at: datetime | None


class CommentView(BaseModel):
    id: UUID
    instance_id: UUID
    at: datetime
    actor: str
    text: str
    private: bool
    attachments: list[UUID]


class TimelineEntry(BaseModel):
    at: datetime
    kind: Kind
    revision: int
    step: int | None
    step_id: str | None = None
    group: Group | None = None
    actor: str | None
    acting_for: str | None
    via: list[str]
    person: str | None
    auto: bool
    comment: str | None
    reason: Phrased | None
    context: dict[str, Any] | None
    source: Source | None = None
    former_title: str | None = None  # if this revision changed it; empty if there was none
    comment_erased: bool | None = None
    lines: list[ApprovedLine] | None = None  # that this approval cut
    approved_revision: int | None = None  # that a kept approval was given on
    question_id: UUID | None = None
    comment_id: UUID | None = None
    attachments: list[UUID] | None = None  # of a comment or an answer
    private: bool = False  # a comment that the requester and the initiator never see
    added: When | None = None  # on an addition, and on the approval that answers it

    @model_validator(mode="before")
    @classmethod
    def _with_phrase(cls, row: Any) -> Any:
        if isinstance(row, dict) and row.get("phrase"):
            return row | {"reason": restored(row["reason"], row["phrase"])}
        return row


class HandlerView(BaseModel):
    """LATE has waited an hour and is still being tried; FAILED and HELD wait for an admin."""

    status: Literal["NONE", "WAITING", "LATE", "FAILED", "HELD", "DISMISSED", "DONE"]
    name: HandlerName | None = None
    since: datetime | None = None
    error: str | None = None


class BlockedStep(BaseModel):
    step: int
    step_id: str
    step_name: str
    group: Group | None
    reason: str


class InstanceView(BaseModel):
    id: UUID
    request_type: str
    label: str
    subject: str
    title: str | None
    requester: str
    initiator: str
    context: dict[str, Any]
    revision: int
    version: int
    status: Status
    current_step: int | None  # the lowest of `open_steps`
    open_steps: list[int]
    blocked_steps: list[BlockedStep]
    lines: Lines | None  # where the context has them
    approved_lines: list[ApprovedLine] | None
    approved_amount: Number | None
    stuck: bool
    blocked_reason: str | None
    cancellable_until: datetime | None
    created_at: datetime
    closed_at: datetime | None
    watchers: list[Watcher]
    tasks: list[TaskView]
    questions: list[QuestionView]
    timeline: list[TimelineEntry]
    handler: HandlerView
