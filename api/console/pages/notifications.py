"""The notification centre."""

from uuid import UUID

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from api.console.visits import Visit, credentials, local_path
from ntf.approvals.reading.standing import outcomes_of
from ntf.notices.centre import items
from ntf.notices.centre.explanations import explain
from ntf.notices.centre.stream import HEADERS, open_stream

router = APIRouter(prefix="/notifications")

PAGE = "/console/notifications"


@router.get("")
async def show(visit: Visit) -> Response:
    filter = visit.query(items.NoticeFilter)
    page = await visit.call(items.list_notices, filter)
    return await visit.render("notifications/list.html", page=page, filter=filter)


@router.get("/stream")
async def stream(visit: Visit) -> Response:
    events = await open_stream(visit.runtime, credentials(visit).session)
    return StreamingResponse(events, media_type="text/event-stream", headers=HEADERS)


@router.post("/read-all")
async def read_all(visit: Visit) -> Response:
    await visit.call(items.read_all)
    return visit.redirect(PAGE)


@router.get("/{id}")
async def detail(visit: Visit, id: UUID) -> Response:
    return await _detail(visit, id)


async def _detail(visit: Visit, id: UUID, onward: str | None = None) -> Response:
    notice = await visit.call(items.get_notice, id)
    tasks = await visit.call(outcomes_of, [notice.task_id]) if notice.task_id else {}
    outcome = next(iter(tasks.values()), None)
    return await visit.render(
        "notifications/detail.html",
        people=outcome.people if outcome else (),
        notice=notice,
        outcome=outcome,
        # A task's notice is withdrawn a moment after the task closes.
        over=notice.status == "WITHDRAWN" or bool(outcome and outcome.closed_at),
        explanation=await visit.call(explain, id),
        onward=onward,
    )


@router.post("/{id}/action")
async def use_action(visit: Visit, id: UUID) -> Response:
    with visit.form.catching():
        used = await visit.call(items.use_action, id, visit.form.get("key"))
        if used.url:  # Offered as a link, since a form may not be redirected to another site.
            return await _detail(visit, id, used.url)
        return visit.redirect(f"{PAGE}/{id}", visit.gettext("Done. It has been passed on."))
    return await _detail(visit, id)


@router.post("/{id}/{how}")
async def mark(visit: Visit, id: UUID, how: items.Mark) -> Response:
    await visit.call(items.mark, id, how)
    return visit.redirect(local_path(visit.form.get("_back"), PAGE))
