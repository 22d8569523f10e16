"""The link in a question's e-mail. It stands for one person and one question."""

from uuid import UUID

from fastapi import APIRouter, Response

from api.console import request_details
from api.console.pages.approvals.conversation import answer_as_posted
from api.console.pages.approvals.decide import acting_as
from api.console.visits import Guest, GuestVisit
from ntf.approvals.conversation.questions import get_question
from ntf.brand.models import Brand
from ntf.directory import names
from ntf.errors import NotFound, Unauthenticated

router = APIRouter(prefix="/answer")


@router.api_route("/{token}", methods=["GET", "POST"])
async def answer(visit: Guest, token: str) -> Response:
    try:
        claims = visit.runtime.secrets.verify("answer", token)
        return await _serve(visit, claims["tenant"], claims["person"], UUID(claims["question"]))
    except (Unauthenticated, NotFound) as error:
        visit.form.refusal = None
        return visit.page("tasks/dead_link.html", 410, code=error.code, question=True)


async def _serve(visit: GuestVisit, tenant: str, person: str, question_id: UUID) -> Response:
    actions = acting_as(visit, tenant, person)
    if visit.request.method == "POST":
        with visit.form.catching():
            await answer_as_posted(visit, actions, question_id)
            return visit.redirect(visit.here())
    async with actions.session() as (tx, caller):
        visit.speak_to(tx, await names.profile_of(tx, person))
        visit.brand = await Brand.load(tx)
        question, shown = await get_question(tx, caller, question_id), None
        # Once there is nothing to answer, the link no longer shows the request.
        if question.closed_at is None:
            shown = await request_details.load_details(visit, tx, caller, question.instance_id)
        visit.names |= await names.names_of(tx, [person, question.asker])
    return visit.page("conversation/by_link.html", question=question, shown=shown, tenant=tenant)
