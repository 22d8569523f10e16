"""The link in a task's e-mail. It stands for one person and one task, and signs nobody in."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from uuid import UUID

from fastapi import APIRouter, Response

from api.console import lines, request_details
from api.console.pages.approvals.conversation import ask_as_posted
from api.console.pages.approvals.tasks import decide_as_posted
from api.console.visits import Guest, GuestVisit
from ntf.access.permissions import Caller
from ntf.approvals.commands import Source
from ntf.approvals.reading.inbox import get_task
from ntf.approvals.writing.actions import Actions
from ntf.brand.models import Brand
from ntf.db import Tx
from ntf.directory import names
from ntf.errors import NotFound, Unauthenticated
from ntf.sign_in.sessions import caller_for

router = APIRouter(prefix="/decide")


@router.api_route("/{token}", methods=["GET", "POST"])
async def decide(visit: Guest, token: str) -> Response:
    """Mail scanners fetch every link, so only a POST with this page's CSRF token decides."""
    return await _open(visit, token, asks=False)


@router.post("/{token}/ask")
async def ask(visit: Guest, token: str) -> Response:
    return await _open(visit, token, asks=True)


def acting_as(visit: GuestVisit, tenant: str, person: str) -> Actions:
    """For whom an e-mailed link names."""

    @asynccontextmanager
    async def session() -> AsyncIterator[tuple[Tx, Caller]]:
        async with visit.runtime.db.tenant(tenant) as tx:
            yield tx, await caller_for(tx, person)

    return Actions(visit.runtime, session, Source.EMAIL_LINK, visit.form.key)


async def _open(visit: GuestVisit, token: str, *, asks: bool) -> Response:
    try:
        return await _serve(visit, token, asks)
    except (Unauthenticated, NotFound) as error:
        visit.form.refusal = None
        return visit.page("tasks/dead_link.html", 410, code=error.code)


async def _serve(visit: GuestVisit, token: str, asks: bool) -> Response:
    claims, link = visit.runtime.secrets.verify("decide", token), f"/console/decide/{token}"
    tenant, person, task_id = claims["tenant"], claims["person"], UUID(claims["task"])
    actions = acting_as(visit, tenant, person)
    if visit.request.method == "POST":
        with visit.form.catching():
            if asks:
                await ask_as_posted(visit, actions, task_id, to=None)
            else:
                await decide_as_posted(visit, actions, task_id)
            return visit.redirect(link)
    async with actions.session() as (tx, caller):
        visit.speak_to(tx, await names.profile_of(tx, person))
        visit.brand = await Brand.load(tx)
        outcome = await request_details.load_outcome(visit, tx, caller, task_id)
        task = shown = None
        # Once the task is not theirs to decide, the link no longer shows the request.
        if outcome.can_act:
            task = await get_task(tx, caller, task_id)
            shown = await request_details.load_details(visit, tx, caller, task.instance_id)
        visit.names |= await names.names_of(tx, [person, *(task.via if task else ())])
    about = {"outcome": outcome, "task": task, "shown": shown, "person": person, "tenant": tenant}
    typed = lines.typed_amounts(visit.form)
    return visit.page("tasks/by_link.html", 200, **about, link=link, typed_amounts=typed)
