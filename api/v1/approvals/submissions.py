"""Modules' events, and parked work."""

from typing import Annotated
from uuid import UUID

from fastapi import Query

from api.deps import Authenticated, TenantTx
from api.routing import Router
from ntf.paging import Page, Paging
from ntf.submissions import events, parked

router = Router(tags=["events and parked work"])


@router.post("/events", status_code=202)
async def publish_event(
    tx: TenantTx, caller: Authenticated, body: events.DomainEvent
) -> events.EventReceipt:
    return await events.publish_event(tx, caller, body)


@router.get("/outbox")
async def list_parked(
    tx: TenantTx, caller: Authenticated, paging: Annotated[Paging, Query()]
) -> Page[parked.ParkedEntry]:
    return await parked.list_parked(tx, caller, paging)


@router.post("/outbox/replay")
async def replay_all_parked(tx: TenantTx, caller: Authenticated) -> parked.Replayed:
    return await parked.replay(tx, caller)


@router.post("/outbox/{id}/replay")
async def replay_parked(tx: TenantTx, caller: Authenticated, id: UUID) -> parked.Replayed:
    return await parked.replay(tx, caller, id)
