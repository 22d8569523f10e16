"""Delivery history, for admins."""

from typing import Annotated
from uuid import UUID

from fastapi import Query

from api.deps import Authenticated, TenantTx
from api.routing import Router
from ntf.deliveries import history
from ntf.deliveries.models import Delivery, HistoryFilter
from ntf.notices.centre import omissions
from ntf.notices.centre.omissions import OmissionFilter, Omissions
from ntf.paging import Page

router = Router(prefix="/deliveries", tags=["Deliveries"])


@router.get("")
async def list_deliveries(
    tx: TenantTx, caller: Authenticated, where: Annotated[HistoryFilter, Query()]
) -> Page[Delivery]:
    return await history.list_deliveries(tx, caller, where)


@router.get("/omissions")
async def list_omissions(
    tx: TenantTx, caller: Authenticated, where: Annotated[OmissionFilter, Query()]
) -> Omissions:
    """Why one person was not sent something, where that left no delivery."""
    return await omissions.list_omissions(tx, caller, where)


@router.get("/{id}")
async def get_delivery(tx: TenantTx, caller: Authenticated, id: UUID) -> Delivery:
    return await history.get_delivery(tx, caller, id)
