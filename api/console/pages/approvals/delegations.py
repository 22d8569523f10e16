"""Handing one's approvals to a colleague for some days."""

from typing import Any
from uuid import UUID

from fastapi import APIRouter, Response

from api.console import request_details
from api.console.posting.editing import editing
from api.console.visits import Visit
from ntf import editables
from ntf.access.permissions import Permission
from ntf.approvals.chains.proposals import PROPOSAL
from ntf.approvals.delegations import operations as delegations
from ntf.approvals.delegations.models import DelegationFilter, DelegationInput, DelegationView

router = APIRouter(prefix="/delegations")

PAGE = "/console/delegations"


@router.get("")
async def show(visit: Visit) -> Response:
    filters = visit.query(DelegationFilter)
    async with visit.tx() as tx:
        page = await delegations.list_delegations(tx, visit.caller, filters)
        types = await request_details.all_types(tx)
    types.pop(PROPOSAL, None)  # No delegation covers it.
    return await visit.render(
        "delegations.html",
        people=[person for item in page.items for person in (item.delegator, item.delegate)],
        page=page,
        filters=filters,
        initial=_initial,
        labels=dict(request_details.choices(types)),
        for_anyone=visit.caller.can(Permission.DELEGATION_MANAGE),
    )


def _initial(delegation: DelegationView) -> dict[str, Any]:
    return delegation.model_dump() | {"_scope": "some" if delegation.request_types else "all"}


def _posted(visit: Visit) -> DelegationInput:
    chosen = visit.form.data().get("request_types", [])
    some = visit.form.get("_scope") == "some"
    return visit.form.parse(DelegationInput, request_types=chosen if some else None)


@router.post("")
async def create(visit: Visit) -> Response:
    with visit.form.catching():
        await visit.call(delegations.create_delegation, _posted(visit))
        return visit.redirect(PAGE, visit.gettext("The delegation is saved."))
    return await show(visit)


@router.post("/{id}")
async def change(visit: Visit, id: UUID) -> Response:
    with visit.form.catching():
        async with editing(visit, editables.delegation(id), _initial) as tx:
            await delegations.update_delegation(tx, visit.caller, id, _posted(visit))
        return visit.redirect(PAGE, visit.gettext("The delegation is saved."))
    return await show(visit)


@router.post("/{id}/revoke")
async def revoke(visit: Visit, id: UUID) -> Response:
    await visit.call(delegations.revoke_delegation, id)
    return visit.redirect(PAGE, visit.gettext("The delegation has ended."))
