"""/proposals, and the 202 with which other routes say that they have raised one."""

from typing import Annotated, Any, TypeVar, cast
from uuid import UUID

from fastapi import Query, Response

from api.deps import Authenticated, InBatches, TenantTx
from api.routing import Router
from ntf.approvals.proposals import reading
from ntf.approvals.proposals.reading import Effects, Proposal, ProposalFilter
from ntf.paging import Page

router = Router(prefix="/proposals", tags=["workflows"])

Usual = TypeVar("Usual")

MAY_BE_PROPOSED: dict[int | str, dict[str, Any]] = {
    202: {"model": Proposal, "description": "It waits for a second admin"}
}


def accepted(proposal: Proposal) -> Usual:  # type: ignore[type-var]
    """Typed as the answer that the route usually gives, which FastAPI reads from its signature."""
    return cast(Usual, Response(proposal.model_dump_json(), 202, media_type="application/json"))


@router.get("")
async def list_proposals(
    filters: Annotated[ProposalFilter, Query()], tx: TenantTx, caller: Authenticated
) -> Page[Proposal]:
    return await reading.list_proposals(tx, caller, filters)


@router.get("/{instance_id}")
async def get_proposal(instance_id: UUID, tx: TenantTx, caller: Authenticated) -> Proposal:
    return await reading.get_proposal(tx, caller, instance_id)


@router.post("/{instance_id}/replay")
async def replay_proposal(instance_id: UUID, batches: InBatches) -> Effects:
    """The replay of each chain that it would publish, or the dry run of its move."""
    return await reading.effects(batches, instance_id)
