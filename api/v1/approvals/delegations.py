"""/delegations"""

from typing import Annotated
from uuid import UUID

from fastapi import Query

from api.deps import Authenticated, TenantTx
from api.etags import ETag, IfMatch
from api.routing import Router
from ntf import editables
from ntf.approvals.delegations import operations as delegations
from ntf.approvals.delegations.models import DelegationFilter, DelegationInput, DelegationView
from ntf.paging import Page

router = Router(prefix="/delegations", tags=["delegations"])


@router.get("")
async def list_delegations(
    filters: Annotated[DelegationFilter, Query()], tx: TenantTx, caller: Authenticated
) -> Page[DelegationView]:
    return await delegations.list_delegations(tx, caller, filters)


@router.post("", status_code=201)
async def create_delegation(
    body: DelegationInput, tx: TenantTx, caller: Authenticated
) -> DelegationView:
    return await delegations.create_delegation(tx, caller, body)


@router.get("/{delegation_id}")
async def get_delegation(
    delegation_id: UUID, tx: TenantTx, caller: Authenticated, etag: ETag
) -> DelegationView:
    return etag.sent_with(await delegations.get_delegation(tx, caller, delegation_id))


@router.put("/{delegation_id}")
async def update_delegation(
    delegation_id: UUID, body: DelegationInput, tx: TenantTx, caller: Authenticated, etag: IfMatch
) -> DelegationView:
    await etag.check(tx, caller, editables.delegation(delegation_id))
    return etag.sent_with(await delegations.update_delegation(tx, caller, delegation_id, body))


@router.delete("/{delegation_id}", status_code=204)
async def revoke_delegation(
    delegation_id: UUID, tx: TenantTx, caller: Authenticated, etag: IfMatch
) -> None:
    await etag.check(tx, caller, editables.delegation(delegation_id))
    await delegations.revoke_delegation(tx, caller, delegation_id)
