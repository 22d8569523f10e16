"""The names and JSON shapes that modules and NTF exchange through Temporal."""

import json
from collections.abc import Mapping
from decimal import Decimal
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_jsonable_python
from temporalio.common import SearchAttributeKey

WORKFLOW = "Approval"
TASK_QUEUE = "ntf"

# The input of a run that carries on from the database, or whose first update starts the request.
RESUME = {"resume": True}
# The command of the update `act` that changes nothing, and answers with `tasks`.
OPEN_TASKS = "open_tasks"

TENANT = SearchAttributeKey.for_keyword("NtfTenant")
REQUEST_TYPE = SearchAttributeKey.for_keyword("NtfRequestType")
STATUS = SearchAttributeKey.for_keyword("NtfStatus")
ATTENTION = SearchAttributeKey.for_keyword("NtfAttention")

HandlerName = Literal["on_approved", "on_rejected", "on_sent_back", "on_cancelled"]

_ANYTHING: TypeAdapter[Any] = TypeAdapter(Any)


class Status(StrEnum):
    RUNNING = "RUNNING"
    BLOCKED = "BLOCKED"
    SENT_BACK = "SENT_BACK"
    APPROVED = "APPROVED"
    REJECTED = "REJECTED"
    CANCELLED = "CANCELLED"

    @property
    def final(self) -> bool:
        return self in (Status.APPROVED, Status.REJECTED, Status.CANCELLED)


class Attention(StrEnum):
    """The values of `NtfAttention`. A request that needs none has no value."""

    BLOCKED = "BLOCKED"
    STUCK = "STUCK"
    HANDLER_LATE = "HANDLER_LATE"
    HANDLER_FAILED = "HANDLER_FAILED"
    HANDLER_HELD = "HANDLER_HELD"


class Result(BaseModel):
    """What the workflow ends with, and what a command answers."""

    instance_id: str
    status: Status
    # Why a handler gave up. The decision stands, and an admin can have the handler called again.
    handler_error: str | None = None


class OpenTask(BaseModel):
    id: str
    assignee: str
    step: int
    revision: int
    # In a step that is asked for each group of lines, the value that this task's lines share.
    group: str | int | bool | None = None


class ApprovedLine(BaseModel):
    id: str | int
    claimed: Decimal
    approved: Decimal


class Callback(BaseModel):
    """What a handler is given. It may come twice, with the same `callback_id`."""

    callback_id: str
    tenant: str
    instance_id: str
    request_type: str
    subject: str
    revision: int
    context: dict[str, Any]
    actor: str | None = None
    comment: str | None = None
    requester: str | None = None
    # For an approved request whose type has lines. `context` stays as it was claimed.
    approved_lines: list[ApprovedLine] | None = None
    approved_amount: Decimal | None = None


def workflow_id(tenant: str, request_type: str, subject: str) -> str:
    return f"{tenant}/{request_type}/{subject}"


def plain(value: object) -> Any:
    """As JSON holds it. A `Decimal` stays a number, or a chain's condition could not compare it."""
    return to_jsonable_python(_with_numbers(_ANYTHING.dump_python(value, by_alias=True)))


def _with_numbers(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _with_numbers(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_with_numbers(item) for item in value]
    return json.loads(str(value)) if isinstance(value, Decimal) else value
