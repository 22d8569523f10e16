"""The link in a task's e-mail. It stands for one person and one task, and signs nobody in."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from uuid import UUID

from fastapi import APIRouter, Response

from api.console import lines, request_details
from api.console.pages.tasks import decide_as_posted
from api.console.visits import Guest, GuestVisit
from ntf.access.permissions import Caller
from ntf.approvals.commands import Source
from ntf.approvals.reading.inbox import get_task
from ntf.approvals.writing.actions import Actions
from ntf.db import Tx
from ntf.directory import names
from ntf.errors import NotFound, Unauthenticated
from ntf.sign_in.sessions import caller_for

router = APIRouter(prefix="/decide")


@router.api_route("/{token}", methods=["GET", "POST"])
async def decide(visit: Guest, token: str) -> Response:
    """Mail scanners fetch every link, so only a POST with this page's CSRF token decides."""
    try:
        claims = visit.runtime.secrets.verify("decide", token)
        return await _serve(visit, claims["tenant"], claims["person"], UUID(claims["task"]))
    except (Unauthenticated, NotFound) as error:
        visit.form.refusal = None
        return visit.page("tasks/dead_link.html", 410, code=error.code)


async def _serve(visit: GuestVisit, tenant: str, person: str, task_id: UUID) -> Response:
    @asynccontextmanager
    async def session() -> AsyncIterator[tuple[Tx, Caller]]:
        async with visit.runtime.db.tenant(tenant) as tx:
            yield tx, await caller_for(tx, person)

    if visit.request.method == "POST":
        with visit.form.catching():
            actions = Actions(visit.runtime, session, Source.EMAIL_LINK, visit.form.key)
            await decide_as_posted(visit, actions, task_id)
            return visit.redirect(visit.here())
    async with session() as (tx, caller):
        visit.speak_to(tx, await names.profile_of(tx, person))
        outcome = await request_details.load_outcome(visit, tx, caller, task_id)
        task = shown = None
        # Once the task is not theirs to decide, the link no longer shows the request.
        if outcome.can_act:
            task = await get_task(tx, caller, task_id)
            shown = await request_details.load_details(visit, tx, caller, task.instance_id)
        visit.names |= await names.names_of(tx, [person, *(task.via if task else ())])
    about = {"outcome": outcome, "task": task, "shown": shown, "person": person, "tenant": tenant}
    typed = lines.typed_amounts(visit.form)
    return visit.page("tasks/by_link.html", 200, **about, typed_amounts=typed)
