"""Commenting, asking and answering. A refused form is drawn again on the page that held it."""

from uuid import UUID

from fastapi import APIRouter, Response
from pydantic import BaseModel

from api.console import request_details
from api.console.pages.approvals import requests, tasks
from api.console.visits import GuestVisit, Visit, local_path
from ntf.approvals.commands import Files
from ntf.approvals.conversation import asking
from ntf.approvals.conversation.comments import NewComment, add_comment
from ntf.approvals.conversation.questions import get_question
from ntf.approvals.reading.inbox import get_task
from ntf.approvals.writing.actions import Actions
from ntf.directory import names
from ntf.values import PersonId, Remark

router = APIRouter()


class Words(BaseModel):
    text: Remark
    to: PersonId | None = None
    attachments: Files = ()


async def ask_as_posted(visit: GuestVisit, actions: Actions, task_id: UUID, to: str | None) -> str:
    await asking.ask(actions, task_id, visit.form.parse(Words).text, to)
    return visit.gettext("Your question is sent. You can still decide at any time.")


async def answer_as_posted(visit: GuestVisit, actions: Actions, question_id: UUID) -> str:
    words = visit.form.parse(Words)
    await asking.answer(actions, question_id, words.text, words.attachments)
    return visit.gettext("Your answer is sent.")


async def _comment(visit: Visit, instance_id: UUID, page: str) -> Response:
    await visit.call(add_comment, instance_id, visit.form.parse(NewComment))
    return visit.redirect(page, visit.gettext("Your comment is added."))


@router.post("/requests/{id}/comments")
async def comment_on_request(visit: Visit, id: UUID) -> Response:
    with visit.form.catching():
        return await _comment(visit, id, f"/console/requests/{id}")
    return await requests.show(visit, id)


@router.post("/tasks/{id}/comments")
async def comment_on_task(visit: Visit, id: UUID) -> Response:
    with visit.form.catching():
        task = await visit.call(get_task, id)
        return await _comment(visit, task.instance_id, tasks.address(visit, id))
    return await tasks.show(visit, id)


@router.post("/tasks/{id}/ask")
async def ask(visit: Visit, id: UUID) -> Response:
    with visit.form.catching():
        if not visit.form.get("text") and not (await visit.call(get_task, id)).can_act:
            return visit.redirect(tasks.address(visit, id))  # No box is left to ask for the words.
        to = visit.form.parse(Words).to
        async with visit.tx() as tx:  # A refused form shows the name again.
            visit.names |= await names.names_of(tx, [to])
        said = await ask_as_posted(visit, visit.actions, id, to)
        return visit.redirect(tasks.address(visit, id), said)
    return await tasks.show(visit, id)


@router.get("/questions/{id}")
async def show(visit: Visit, id: UUID) -> Response:
    async with visit.tx() as tx:
        question = await get_question(tx, visit.caller, id)
        shown = await request_details.load_details(visit, tx, visit.caller, question.instance_id)
    return await visit.render("conversation/question.html", question=question, shown=shown)


@router.post("/questions/{id}")
async def answer(visit: Visit, id: UUID) -> Response:
    question = await visit.call(get_question, id)
    if question.closed_at and not visit.form.get("text"):
        return visit.redirect(f"/console/questions/{id}")  # No box is left to ask for the words.
    with visit.form.catching():
        said = await answer_as_posted(visit, visit.actions, id)
        return visit.redirect(f"/console/requests/{question.instance_id}", said)
    return await show(visit, id)


@router.post("/questions/{id}/withdraw")
async def withdraw(visit: Visit, id: UUID) -> Response:
    with visit.form.catching():
        await asking.withdraw(visit.actions, id)
        back = local_path(visit.form.get("_back"))
        return visit.redirect(back, visit.gettext("The question is withdrawn."))
    return await show(visit, id)
