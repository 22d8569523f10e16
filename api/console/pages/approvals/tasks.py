"""The approver's inbox, a task's page, and deciding one task or many."""

from functools import partial
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from api.console import lines, request_details
from api.console.admin.approvals import proposals
from api.console.context_fields import fields_of
from api.console.visits import GuestVisit, PersonVisit, Visit, local_path
from ntf.approvals.commands import Decision
from ntf.approvals.conversation.questions import list_questions
from ntf.approvals.models import InboxTask, InstanceView
from ntf.approvals.reading.inbox import TaskFilter, get_task, list_tasks
from ntf.approvals.reading.standing import TaskOutcome, outcomes_of
from ntf.approvals.setup.request_types import RequestType
from ntf.approvals.writing.actions import Actions
from ntf.db import Tx
from ntf.directory import names
from ntf.errors import Invalid
from ntf.paging import Page, Paging
from ntf.values import Comment

router = APIRouter(prefix="/tasks")


class Verdict(BaseModel):
    decision: Decision
    comment: Comment | None = None


class BulkVerdict(Verdict):
    task_ids: list[UUID] = Field(min_length=1, max_length=200)


async def decide_as_posted(
    visit: GuestVisit, actions: Actions, task_id: UUID
) -> tuple[Decision, InstanceView]:
    verdict = visit.form.parse(Verdict)
    cuts = lines.read_cuts(visit) if verdict.decision == "approve" else {}
    try:
        decided = await actions.decide(task_id, verdict.decision, verdict.comment, [*cuts.values()])
    except Invalid as error:
        lines.beside_their_boxes(error, cuts)
        raise
    return verdict.decision, decided


def _still_waiting(visit: GuestVisit, outcome: TaskOutcome | None) -> str:
    """Someone may hold a task for each of two groups or branches."""
    again = visit.gettext("Another task on this request is waiting for you.")
    return f" {again}" if outcome and outcome.to_decide else ""


def confirmation(visit: GuestVisit, decision: Decision, title: str) -> str:
    if decision == "approve":
        return visit.gettext("You approved “%(title)s”.", title=title)
    if decision == "reject":
        return visit.gettext("You rejected “%(title)s”.", title=title)
    return visit.gettext("You sent “%(title)s” back.", title=title)


async def rows_of(
    visit: GuestVisit, tx: Tx, page: Page[InboxTask], types: dict[str, RequestType]
) -> dict[str, Any]:
    """What a template needs to list these tasks."""
    schemas = await request_details.schemas_of(tx, types, {t.request_type for t in page.items})

    def group_name(task: InboxTask) -> str | None:
        if task.group is None:
            return None
        fields = fields_of(schemas[task.request_type], task.context)
        return lines.group_name(visit, fields, task.lines, task.per, task.group)

    def summary(task: InboxTask) -> str:
        return request_details.summary(visit, schemas[task.request_type], task.context)

    people = [
        person
        for task in page.items
        for person in (
            task.requester,
            task.acting_for,
            task.closed_by,
            *task.asked,
            task.added_by,
            task.waiting_for,
            *request_details.people_named(schemas[task.request_type], task.context),
        )
    ]
    return {"page": page, "people": people, "group_name": group_name, "summary": summary}


@router.get("")
async def inbox(visit: Visit) -> Response:
    filters = visit.query(TaskFilter)
    if filters.state == "decided":
        return await _decided(visit, filters)
    async with visit.tx() as tx:
        page = everything = await list_tasks(tx, visit.caller, filters)
        # The filters offer what is in the inbox, not just what is on this page.
        if filters != TaskFilter() or page.next_cursor:
            everything = await list_tasks(tx, visit.caller, TaskFilter(limit=200))
        questions = await list_questions(tx, visit.caller, Paging(limit=20))
        visit.names |= await names.names_of(tx, [question.asker for question in questions.items])
        teams = await names.departments_of(tx, {task.requester for task in everything.items})
        types = await request_details.all_types(tx)
        rows = await rows_of(visit, tx, page, types)
    present = {task.request_type for task in everything.items} | {filters.request_type}
    return await visit.render(
        "tasks/inbox.html",
        **rows,
        questions=questions,
        anything=bool(everything.items),
        types=[
            (key, type.label) for key, type in types.items() if key in present or page.next_cursor
        ],
        teams=[(team, team) for team in sorted({*teams, filters.team or ""} - {"", visit.me.id})],
    )


async def _decided(visit: PersonVisit, filters: TaskFilter) -> Response:
    async with visit.tx() as tx:
        types = await request_details.all_types(tx)
        rows = await rows_of(visit, tx, await list_tasks(tx, visit.caller, filters), types)
    return await visit.render("tasks/decided.html", **rows, types=request_details.choices(types))


@router.post("")
async def decide_many(visit: Visit) -> Response:
    with visit.form.catching():
        verdict = visit.form.parse(BulkVerdict)
        chosen = list(dict.fromkeys(verdict.task_ids))
        results = await visit.actions.decide_many(chosen, verdict.decision, verdict.comment)
        outcomes = await visit.call(outcomes_of, chosen)
        back = local_path(visit.here())
        if [result.status for result in results] == [200] and (only := outcomes.get(chosen[0])):
            title = only.title or only.label
            said = confirmation(visit, verdict.decision, title) + _still_waiting(visit, only)
            return visit.redirect(back, said)
        # A decision can be saved though its answer was lost.
        mine = {id for id, outcome in outcomes.items() if outcome.closed_by == visit.me.id}
        done = [r for r in results if r.status == 200 or (r.status >= 500 and r.task_id in mine)]
        return await visit.render(
            "tasks/results.html",
            people=[person for outcome in outcomes.values() for person in outcome.people],
            failed=[result for result in results if result not in done],
            done=done,
            outcomes=outcomes,
            back=back,
        )
    return await inbox(visit)


async def about_task(visit: PersonVisit, id: UUID) -> dict[str, Any]:
    """What a template needs to show one task, open or closed."""
    async with visit.tx() as tx:
        outcome = await request_details.load_outcome(visit, tx, visit.caller, id)
        task = shown = None
        if outcome.readable:
            task = await get_task(tx, visit.caller, id)
            shown = await request_details.load_details(visit, tx, visit.caller, task.instance_id)
    return {
        "people": task.via if task else (),
        "outcome": outcome,
        "task": task,
        "shown": shown,
        "typed_amounts": lines.typed_amounts(visit.form),
    }


@router.get("/{id}")
async def show(visit: Visit, id: UUID) -> Response:
    about = await about_task(visit, id)
    about["address"] = partial(address, visit, id)
    review = about["shown"] and await proposals.review_of(visit, about["shown"].instance)
    return await visit.render("tasks/task.html", **about, review=review, back=_back(visit))


def address(visit: GuestVisit, task_id: UUID, form: str = "") -> str:
    """Of a task's page or of one of its forms, each of which remembers the way back."""
    back = visit.request.query_params.get("back")
    return f"/console/tasks/{task_id}{form}" + (f"?{urlencode({'back': back})}" if back else "")


def _back(visit: GuestVisit) -> str:
    """The inbox, with the filters that it had."""
    return local_path(visit.request.query_params.get("back"))


async def decide_and_confirm(visit: PersonVisit, id: UUID) -> str:
    decision, instance = await decide_as_posted(visit, visit.actions, id)
    said = confirmation(visit, decision, instance.title or instance.label)
    if instance.open_steps:
        said += _still_waiting(visit, (await visit.call(outcomes_of, [id])).get(id))
    return said


@router.post("/{id}")
async def decide(visit: Visit, id: UUID) -> Response:
    with visit.form.catching():
        return visit.redirect(_back(visit), await decide_and_confirm(visit, id))
    return await show(visit, id)
