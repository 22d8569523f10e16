"""/tasks"""

from typing import Annotated, Literal
from uuid import UUID

from fastapi import Query
from pydantic import BaseModel, Field

from api.deps import ApprovalActions, Authenticated, TenantTx
from api.routing import Router
from api.v1.approvals.instances import AssignBody
from ntf.approvals.commands import Cuts, Decision, When
from ntf.approvals.models import InboxTask, InstanceView
from ntf.approvals.reading import inbox
from ntf.approvals.reading.inbox import TaskFilter
from ntf.approvals.writing.actions import BulkResult
from ntf.paging import Page
from ntf.values import Comment, Model, PersonId

router = Router(prefix="/tasks", tags=["tasks"])

_DECISIONS: dict[str, Decision] = {
    "APPROVE": "approve",
    "REJECT": "reject",
    "SEND_BACK": "send_back",
}


class DecisionBody(Model):
    comment: Comment | None = None


class ApprovalBody(DecisionBody):
    lines: Cuts = Field(default=(), description="The lines to cut, on a step that can adjust.")


class AdditionBody(Model):
    person: PersonId
    when: When
    comment: Comment


class BulkBody(DecisionBody):
    action: Literal["APPROVE", "REJECT", "SEND_BACK"]
    task_ids: list[UUID] = Field(min_length=1, max_length=200)


class BulkAnswer(BaseModel):
    results: list[BulkResult]


@router.get("")
async def list_tasks(
    filters: Annotated[TaskFilter, Query()], tx: TenantTx, caller: Authenticated
) -> Page[InboxTask]:
    """What the caller can act on now, longest waiting first; or what is decided, latest first."""
    return await inbox.list_tasks(tx, caller, filters)


@router.post("/bulk")
async def decide_tasks(body: BulkBody, actions: ApprovalActions) -> BulkAnswer:
    """Each task is decided on its own, and has the status that it would have had alone."""
    results = await actions.decide_many(body.task_ids, _DECISIONS[body.action], body.comment)
    return BulkAnswer(results=results)


@router.get("/{task_id}")
async def get_task(task_id: UUID, tx: TenantTx, caller: Authenticated) -> InboxTask:
    return await inbox.get_task(tx, caller, task_id)


@router.post("/{task_id}/approve")
async def approve_task(
    task_id: UUID, actions: ApprovalActions, body: ApprovalBody | None = None
) -> InstanceView:
    """Answers once the decision is saved. A conflict says who closed the task, and when."""
    body = body or ApprovalBody()
    return await actions.decide(task_id, "approve", body.comment, body.lines)


def _decision_route(decision: Decision) -> None:
    @router.post(f"/{{task_id}}/{decision.replace('_', '-')}", name=f"{decision}_task")
    async def route(
        task_id: UUID, actions: ApprovalActions, body: DecisionBody | None = None
    ) -> InstanceView:
        """Answers once the decision is saved. A conflict says who closed the task, and when."""
        return await actions.decide(task_id, decision, body.comment if body else None)


_decision_route("reject")
_decision_route("send_back")


@router.post("/{task_id}/add-approver")
async def add_approver(task_id: UUID, body: AdditionBody, actions: ApprovalActions) -> InstanceView:
    """With BEFORE this task waits for them. With AFTER it is approved, and later steps wait."""
    return await actions.add_approver(task_id, body.person, body.when, body.comment)


@router.post("/{task_id}/reassign")
async def reassign_task(task_id: UUID, body: AssignBody, actions: ApprovalActions) -> InstanceView:
    return await actions.reassign(task_id, body.to, body.comment)
