"""What can be asked of an instance."""

from typing import Annotated, Literal, Self, get_args
from uuid import UUID

from pydantic import Field, StrictBool, StrictInt, model_validator

from ntf.attachments.rules import MAX_PER_REQUEST
from ntf.values import Comment, Data, Instant, Key, Model, Name, PersonId, Subject
from ntf.values.amounts import Amount
from ntf.values.open_enum import OpenEnum

Decision = Literal["approve", "reject", "send_back"]
Move = Literal["edit", "resubmit", "withdraw", "cancel"]
Talk = Literal["ask", "answer", "withdraw_question"]
Repair = Literal["reassign", "assign", "retry_handler", "release_handler", "dismiss_handler"]
Adding = Literal["add_approver", "watch", "unwatch"]

# Where an added approver comes: ahead of the adder's decision, or behind their approval.
When = Literal["BEFORE", "AFTER"]

NewTitle = Name | Literal[""]  # Empty removes the title.

DECISIONS = get_args(Decision)


class Source(OpenEnum):
    """The way that a command came in. It is no field of the command, so no caller chooses it.

    A click in chat has its channel's name, such as `SLACK`.
    """

    CONSOLE = "CONSOLE"
    API = "API"
    EMAIL_LINK = "EMAIL_LINK"
    TEMPORAL = "TEMPORAL"


_NEEDS = {
    "reject": ("comment",),
    "send_back": ("comment",),
    "ask": ("task_id", "comment"),
    "answer": ("question_id", "comment"),
    "withdraw_question": ("question_id",),
    "edit": ("context",),
    "reassign": ("task_id", "to", "comment"),
    "assign": ("to", "comment"),
    "add_approver": ("person", "when", "comment"),
    "watch": ("person",),
    "unwatch": ("person",),
    "retry_handler": ("comment",),
    "release_handler": ("comment",),
    "dismiss_handler": ("comment",),
}


class Start(Model):
    request_type: Key
    subject: Subject
    requester: PersonId
    initiator: PersonId | None = None
    context: Data = Field(default_factory=dict)
    title: Name | None = None
    cancellable_until: Instant | None = None


class WorkflowStart(Start):
    tenant: Key
    command_id: Name | None = None


class Cut(Model):
    id: Name | StrictInt
    amount: Amount = Field(description="What is approved of the line.")


Cuts = Annotated[tuple[Cut, ...], Field(max_length=2000)]
Files = Annotated[tuple[UUID, ...], Field(max_length=MAX_PER_REQUEST)]


class Command(Model):
    """`actor` is a person. A service that acts for nobody in particular gives `service`."""

    command: Decision | Move | Talk | Repair | Adding
    actor: PersonId | None = None
    service: Name | None = None
    command_id: Name | None = None
    task_id: UUID | None = None
    question_id: UUID | None = None
    to: PersonId | None = None
    context: Data | None = None
    title: NewTitle | None = None
    comment: Comment | None = None
    attachments: Files | None = None  # of an answer
    lines: Cuts | None = None
    person: PersonId | None = None  # who is added
    when: When | None = None
    # For `assign`, where several are blocked: a step's number or id, and a group's key.
    step: StrictInt | Name | None = None
    group: Name | StrictBool | StrictInt | None = None

    @model_validator(mode="after")
    def _has_what_it_needs(self) -> Self:
        if self.actor is None and self.service is None:
            raise ValueError("actor is required")
        if self.title is not None and self.command not in ("edit", "resubmit"):
            raise ValueError("only an edit or a resubmission changes the title")
        if self.lines and self.command != "approve":
            raise ValueError("only an approval cuts lines")
        if self.attachments and self.command != "answer":
            raise ValueError("only an answer takes attachments")
        return self

    def missing(self) -> str | None:
        """The first field that this kind of command needs and lacks."""
        given = {**dict(self), "comment": (self.comment or "").strip() or None}
        needed = ("comment",) if self.lines else _NEEDS.get(self.command, ())
        return next((name for name in needed if given[name] is None), None)

    @property
    def by(self) -> str:
        return self.actor or f"service:{self.service}"
