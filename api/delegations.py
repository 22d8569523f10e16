"""/delegations"""

from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query

from api.deps import Authenticated, TenantTx
from ntf.approvals import delegations
from ntf.approvals.delegations import DelegationFilter, DelegationInput, DelegationView
from ntf.paging import Page

router = APIRouter(prefix="/delegations", tags=["delegations"])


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
    delegation_id: UUID, tx: TenantTx, caller: Authenticated
) -> DelegationView:
    return await delegations.get_delegation(tx, caller, delegation_id)


@router.put("/{delegation_id}")
async def update_delegation(
    delegation_id: UUID, body: DelegationInput, tx: TenantTx, caller: Authenticated
) -> DelegationView:
    return await delegations.update_delegation(tx, caller, delegation_id, body)


@router.delete("/{delegation_id}", status_code=204)
async def revoke_delegation(delegation_id: UUID, tx: TenantTx, caller: Authenticated) -> None:
    await delegations.revoke_delegation(tx, caller, delegation_id)
