"""What the elements show, drawn from the console's own parts so that the two never differ."""

from uuid import UUID

from fastapi import APIRouter, Response

from api.console.embed.visits import Visit
from api.console.pages.approvals import tasks
from api.console.pages.approvals.conversation import answer_as_posted
from api.console.request_details import all_types, load_details
from ntf.approvals.conversation.questions import get_question, list_questions
from ntf.approvals.reading.inbox import TaskFilter, list_tasks
from ntf.notices.centre import items
from ntf.paging import Paging

router = APIRouter()


@router.get("/tasks")
async def inbox(visit: Visit) -> Response:
    return await _inbox(visit)


async def _inbox(visit: Visit, said: str | None = None) -> Response:
    filters = visit.query(TaskFilter, state="open")
    async with visit.tx() as tx:
        page = await list_tasks(tx, visit.caller, filters)
        if filters.cursor and not page.items:  # All of a later page has been decided.
            filters = visit.query(TaskFilter, state="open", cursor=None)
            page = await list_tasks(tx, visit.caller, filters)
        rows = await tasks.rows_of(visit, tx, page, await all_types(tx))
        questions = (await list_questions(tx, visit.caller, Paging(), filters.request_type)).items
    rows["people"] += [one.asker for one in questions]
    return await visit.render(
        "embed/inbox.html", **rows, questions=questions, filters=filters, said=said
    )


@router.get("/tasks/{id}")
async def task(visit: Visit, id: UUID) -> Response:
    return await visit.render("embed/task.html", **await tasks.about_task(visit, id))


@router.post("/tasks/{id}")
async def decide(visit: Visit, id: UUID) -> Response:
    with visit.form.catching():
        said = await tasks.decide_and_confirm(visit, id)
    # Outside that block, since a failure to list what is left is no refusal of the decision.
    return await (task(visit, id) if visit.form.refusal else _inbox(visit, said))


@router.get("/questions/{id}")
async def question(visit: Visit, id: UUID) -> Response:
    async with visit.tx() as tx:
        asked = await get_question(tx, visit.caller, id)
        shown = await load_details(visit, tx, visit.caller, asked.instance_id)
    return await visit.render("embed/question.html", question=asked, shown=shown)


@router.post("/questions/{id}")
async def answer(visit: Visit, id: UUID) -> Response:
    with visit.form.catching():
        said = await answer_as_posted(visit, visit.actions, id)
    return await (question(visit, id) if visit.form.refusal else _inbox(visit, said))


@router.get("/notices")
async def notices(visit: Visit) -> Response:
    return await _notices(visit)


async def _notices(visit: Visit, said: str | None = None, onward: str | None = None) -> Response:
    page = await visit.call(items.list_notices, visit.query(items.NoticeFilter, limit=20))
    return await visit.render("embed/notices.html", page=page, said=said, onward=onward)


@router.post("/notices/read")
async def read_all(visit: Visit) -> Response:
    await visit.call(items.read_all)
    return await _notices(visit)


@router.post("/notices/{id}/read")
async def read(visit: Visit, id: UUID) -> Response:
    await visit.call(items.mark, id, "read")
    return await _notices(visit)


@router.post("/notices/{id}/actions/{key}")
async def use_action(visit: Visit, id: UUID, key: str) -> Response:
    if url := (await visit.call(items.use_action, id, key)).url:
        return await _notices(visit, onward=url)
    return await _notices(visit, visit.gettext("Done. It has been passed on."))
