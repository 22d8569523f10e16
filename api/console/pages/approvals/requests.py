"""The requester's list, a request's page, and withdrawing or cancelling it."""

from typing import Literal
from uuid import UUID

from fastapi import APIRouter, Response

from api.console import request_details
from api.console.admin.approvals import proposals
from api.console.visits import Visit, credentials
from api.v1.approvals.instances import InstanceQuery, export_instances
from ntf.access.permissions import Permission
from ntf.approvals.reading.instances import list_instances
from ntf.approvals.reading.standing import delegates_of
from ntf.directory.people import get_person

router = APIRouter(prefix="/requests")


@router.get("")
async def mine(visit: Visit) -> Response:
    """With `?mine=false`, those of others that the viewer may read."""
    filters = visit.query(InstanceQuery)
    filters.mine = filters.mine is not False
    if filters.format == "csv":
        return await export_instances(credentials(visit), filters)
    async with visit.tx() as tx:
        page = await list_instances(tx, visit.caller, filters)
        types = await request_details.all_types(tx)
        schemas = await request_details.schemas_of(
            tx, types, {item.request_type for item in page.items}
        )
        delegates = await delegates_of(tx, [instance.id for instance in page.items])
    people = [filters.requester, *(instance.requester for instance in page.items)]
    people += [person for some in delegates.values() for person in some]
    people += [task.assignee for instance in page.items for task in instance.tasks]
    for instance in page.items:
        people += request_details.people_named(schemas[instance.request_type], instance.context)
    return await visit.render(
        "requests/list.html",
        people=people,
        page=page,
        filters=filters,
        delegates=delegates,
        types=request_details.choices(types),
        summary=lambda item: request_details.summary(
            visit, schemas[item.request_type], item.context
        ),
    )


@router.get("/{id}")
async def show(visit: Visit, id: UUID) -> Response:
    async with visit.tx() as tx:
        shown = await request_details.load_details(visit, tx, visit.caller, id)
        to_decide = await request_details.task_to_decide(tx, visit.caller, shown.instance)
        of_a_leaver = (
            visit.caller.can(Permission.TENANT_MANAGE)
            and shown.instance.requester in visit.names  # A proposal may be a service's.
            and not (await get_person(tx, visit.caller, shown.instance.requester)).active
        )
    return await visit.render(
        "requests/request.html",
        shown=shown,
        instance=shown.instance,
        to_decide=to_decide,
        review=await proposals.review_of(visit, shown.instance),
        of_a_leaver=of_a_leaver,
    )


@router.post("/{id}/{move}")
async def end(visit: Visit, id: UUID, move: Literal["withdraw", "cancel"]) -> Response:
    with visit.form.catching():
        comment = visit.form.get("comment") or None
        await visit.actions.move(id, move, comment=comment)
        return visit.redirect(f"/console/requests/{id}", visit.gettext("The request is cancelled."))
    return await show(visit, id)
