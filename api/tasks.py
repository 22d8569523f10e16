"""/tasks"""

from typing import Annotated, Literal
from uuid import UUID

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from api.deps import Authenticated, Bearer, IdempotencyKey, TenantTx
from api.instances import AssignBody
from ntf.approvals import actions, inbox
from ntf.approvals.actions import BulkResult
from ntf.approvals.commands import Decision
from ntf.approvals.inbox import TaskFilter
from ntf.approvals.models import InboxTask, InstanceView
from ntf.paging import Page
from ntf.values import Comment, Model

router = APIRouter(prefix="/tasks", tags=["tasks"])

_DECISIONS: dict[str, Decision] = {
    "APPROVE": "approve",
    "REJECT": "reject",
    "SEND_BACK": "send_back",
}


class DecisionBody(Model):
    comment: Comment | None = None


class BulkBody(DecisionBody):
    action: Literal["APPROVE", "REJECT", "SEND_BACK"]
    task_ids: list[UUID] = Field(min_length=1, max_length=200)


class BulkAnswer(BaseModel):
    results: list[BulkResult]


@router.get("")
async def list_tasks(
    filters: Annotated[TaskFilter, Query()], tx: TenantTx, caller: Authenticated
) -> Page[InboxTask]:
    """What the caller can act on now, longest waiting first."""
    return await inbox.list_tasks(tx, caller, filters)


@router.post("/bulk")
async def decide_tasks(body: BulkBody, bearer: Bearer, key: IdempotencyKey) -> BulkAnswer:
    """Each task is decided on its own, and has the status that it would have had alone."""
    async with bearer.session() as (tx, caller):
        decision = _DECISIONS[body.action]
        bulk = await actions.prepare_bulk(tx, caller, body.task_ids, decision, body.comment, key)
    return BulkAnswer(results=await bulk.send(bearer.runtime))


@router.get("/{task_id}")
async def get_task(task_id: UUID, tx: TenantTx, caller: Authenticated) -> InboxTask:
    return await inbox.get_task(tx, caller, task_id)


def _decision_route(decision: Decision) -> None:
    @router.post(f"/{{task_id}}/{decision.replace('_', '-')}", name=f"{decision}_task")
    async def route(
        task_id: UUID, bearer: Bearer, key: IdempotencyKey, body: DecisionBody | None = None
    ) -> InstanceView:
        """Answers once the decision is saved. A conflict says who closed the task, and when."""
        async with bearer.session() as (tx, caller):
            comment = body.comment if body else None
            prepared = await actions.prepare_decision(tx, caller, task_id, decision, comment, key)
        return await prepared.send(bearer.runtime)


for _decision in _DECISIONS.values():
    _decision_route(_decision)


@router.post("/{task_id}/reassign")
async def reassign_task(
    task_id: UUID, body: AssignBody, bearer: Bearer, key: IdempotencyKey
) -> InstanceView:
    async with bearer.session() as (tx, caller):
        prepared = await actions.prepare_reassign(tx, caller, task_id, body.to, body.comment, key)
    return await prepared.send(bearer.runtime)
