"""Requests that cannot go on by themselves, and an admin's repairs."""

from collections.abc import Awaitable
from uuid import UUID

from fastapi import APIRouter, Response

from api.console.pages.approvals import requests
from api.console.visits import PersonVisit, Visit, credentials
from api.v1.approvals.instances import InstanceQuery, export_instances
from ntf.access.permissions import Permission
from ntf.approvals.reading.instances import list_instances

router = APIRouter(prefix="/admin/attention")


@router.get("")
async def index(visit: Visit) -> Response:
    visit.caller.require(Permission.INSTANCE_READ)
    filters = visit.query(InstanceQuery, needs_attention=True)
    if filters.format == "csv":
        return await export_instances(credentials(visit), filters)
    page = await visit.call(list_instances, filters)
    people = [instance.requester for instance in page.items]
    people += [task.assignee for instance in page.items for task in instance.tasks]
    return await visit.render("admin/attention.html", people=people, page=page, filters=filters)


async def _repair(visit: PersonVisit, id: UUID, repair: Awaitable[object]) -> Response:
    with visit.form.catching():
        await repair
        return visit.redirect(f"/console/requests/{id}", visit.gettext("Done."))
    return await requests.show(visit, id)


@router.post("/{id}/assign")
async def assign(visit: Visit, id: UUID) -> Response:
    to, comment = visit.form.get("to"), visit.form.get("comment")
    step, group = map(visit.request.query_params.get, ("step", "group"))
    return await _repair(visit, id, visit.actions.assign(id, to, comment, step, group))


@router.post("/{id}/reassign/{task_id}")
async def reassign(visit: Visit, id: UUID, task_id: UUID) -> Response:
    to, comment = visit.form.get("to"), visit.form.get("comment")
    return await _repair(visit, id, visit.actions.reassign(task_id, to, comment))


@router.post("/{id}/retry-handler")
async def retry_handler(visit: Visit, id: UUID) -> Response:
    return await _repair(visit, id, visit.actions.retry_handler(id, visit.form.get("comment")))


@router.post("/{id}/release-handler")
async def release_handler(visit: Visit, id: UUID) -> Response:
    return await _repair(visit, id, visit.actions.release_handler(id, visit.form.get("comment")))


@router.post("/{id}/dismiss-handler")
async def dismiss_handler(visit: Visit, id: UUID) -> Response:
    return await _repair(visit, id, visit.actions.dismiss_handler(id, visit.form.get("comment")))


@router.post("/{id}/withdraw")
async def withdraw(visit: Visit, id: UUID) -> Response:
    comment = visit.form.get("comment") or None
    return await _repair(visit, id, visit.actions.move(id, "withdraw", comment=comment))
