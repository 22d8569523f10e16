"""The link in a task's e-mail. It stands for one person and one task, and signs nobody in."""

from uuid import UUID

from fastapi import APIRouter, Response

from api.console import stories
from api.console.tasks import Verdict
from api.console.visits import Guest, GuestVisit
from ntf.approvals.actions import prepare_decision
from ntf.approvals.inbox import get_task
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
    if visit.request.method == "POST":
        with visit.form.catching():
            verdict = visit.form.parse(Verdict)
            async with visit.runtime.db.tenant(tenant) as tx:
                caller = await caller_for(tx, person)
                prepared = await prepare_decision(
                    tx, caller, task_id, verdict.decision, verdict.comment, visit.form.key
                )
            await prepared.send(visit.runtime)
            return visit.redirect(visit.here())
    async with visit.runtime.db.tenant(tenant) as tx:
        caller = await caller_for(tx, person)
        visit.speak_to(tx, await names.profile_of(tx, person))
        task = await get_task(tx, caller, task_id)
        visit.names |= await names.names_of(tx, [person, task.closed_by, task.assignee, *task.via])
        # Once the task is not theirs to decide, the link no longer shows the request.
        story = (
            await stories.load_story(visit, tx, caller, task.instance_id) if task.can_act else None
        )
    return visit.page("tasks/by_link.html", task=task, story=story, person=person, tenant=tenant)
