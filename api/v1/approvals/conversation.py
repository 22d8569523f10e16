"""Comments on a request, and questions about it."""

from typing import Annotated
from uuid import UUID

from fastapi import Query
from pydantic import Field

from api.deps import ApprovalActions, Authenticated, TenantTx
from api.routing import Router
from ntf.approvals.commands import Files
from ntf.approvals.conversation import asking, comments, questions
from ntf.approvals.conversation.comments import NewComment
from ntf.approvals.models import CommentView, QuestionView
from ntf.paging import Page, Paging
from ntf.values import Model, PersonId, Remark

router = Router(tags=["conversation"])


class OnBehalfBody(Model):
    actor: PersonId | None = Field(default=None, description="For whom a service speaks.")


class AnswerBody(OnBehalfBody):
    text: Remark
    attachments: Files = Field(default=(), description="The ids of the caller's uploads.")


class AskBody(OnBehalfBody):
    text: Remark
    to: PersonId | None = Field(default=None, description="By default, the requester.")


@router.post("/instances/{instance_id}/comments", status_code=201)
async def add_comment(instance_id: UUID, body: NewComment, actions: ApprovalActions) -> CommentView:
    """It appears in the instance's timeline, for those who may see it."""
    async with actions.session() as (tx, caller):
        return await comments.add_comment(tx, caller, instance_id, body, actions.key)


@router.post("/tasks/{task_id}/ask", status_code=201)
async def ask_question(task_id: UUID, body: AskBody, actions: ApprovalActions) -> QuestionView:
    """The person asked can then read the request. The task's clock waits for their answer."""
    return await asking.ask(actions, task_id, body.text, body.to, body.actor)


@router.get("/questions")
async def list_questions(
    paging: Annotated[Paging, Query()], tx: TenantTx, caller: Authenticated
) -> Page[QuestionView]:
    """Those that wait for the caller's answer, longest waiting first."""
    return await questions.list_questions(tx, caller, paging)


@router.get("/questions/{question_id}")
async def get_question(question_id: UUID, tx: TenantTx, caller: Authenticated) -> QuestionView:
    return await questions.get_question(tx, caller, question_id)


@router.post("/questions/{question_id}/answer")
async def answer_question(
    question_id: UUID, body: AnswerBody, actions: ApprovalActions
) -> QuestionView:
    return await asking.answer(actions, question_id, body.text, body.attachments, body.actor)


@router.post("/questions/{question_id}/withdraw")
async def withdraw_question(
    question_id: UUID, actions: ApprovalActions, body: OnBehalfBody | None = None
) -> QuestionView:
    return await asking.withdraw(actions, question_id, body.actor if body else None)
