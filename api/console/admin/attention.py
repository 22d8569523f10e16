"""Requests that cannot go on by themselves, and an admin's repairs."""

from collections.abc import Awaitable, Callable
from typing import Any
from uuid import UUID

from fastapi import APIRouter, Response

from api.console import requests
from api.console.visits import PersonVisit, Visit, credentials
from api.instances import InstanceQuery, export_instances
from ntf.access.permissions import Permission
from ntf.approvals import actions
from ntf.approvals.instances import list_instances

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


async def _repair(
    visit: PersonVisit, id: UUID, prepare: Callable[..., Awaitable[Any]], *given: object
) -> Response:
    form = visit.form
    with form.catching():
        prepared = await visit.call(prepare, *given, form.get("comment"), form.key)
        await prepared.send(visit.runtime)
        return visit.redirect(f"/console/requests/{id}", visit.gettext("Done."))
    return await requests.show(visit, id)


@router.post("/{id}/assign")
async def assign(visit: Visit, id: UUID) -> Response:
    return await _repair(visit, id, actions.prepare_assign, id, visit.form.get("to"))


@router.post("/{id}/reassign/{task_id}")
async def reassign(visit: Visit, id: UUID, task_id: UUID) -> Response:
    return await _repair(visit, id, actions.prepare_reassign, task_id, visit.form.get("to"))


@router.post("/{id}/retry-handler")
async def retry_handler(visit: Visit, id: UUID) -> Response:
    return await _repair(visit, id, actions.prepare_handler_retry, id)


@router.post("/{id}/withdraw")
async def withdraw(visit: Visit, id: UUID) -> Response:
    with visit.form.catching():
        comment, key = visit.form.get("comment") or None, visit.form.key
        prepared = await visit.call(actions.prepare_move, id, "withdraw", comment=comment, key=key)
        await prepared.send(visit.runtime)
        return visit.redirect(f"/console/requests/{id}", visit.gettext("Done."))
    return await requests.show(visit, id)
