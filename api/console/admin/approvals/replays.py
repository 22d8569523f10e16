"""The replay of past requests, in the review of a draft or a proposal."""

from uuid import UUID

from fastapi import APIRouter, Response

from api.console.admin.progress import with_progress
from api.console.visits import Visit
from api.etags import etag_of
from api.mentions import people_in
from ntf.access.permissions import Permission
from ntf.approvals.changing import replaying
from ntf.approvals.changing.batches import Batches
from ntf.approvals.changing.replaying import ReplayInput
from ntf.approvals.proposals import reading
from ntf.approvals.setup import versions
from ntf.errors import Conflict
from ntf.phrases import Phrase

router = APIRouter(prefix="/admin")


@router.post("/chains/{key}/versions/{number}/replay")
async def replay(visit: Visit, key: str, number: int) -> Response:
    visit.caller.require(Permission.WORKFLOW_MANAGE)
    version = await visit.call(versions.get_version, key, number)
    reviewed = visit.form.get("_reviewed")

    async def draw(batches: Batches) -> Response:
        result = None
        with visit.form.catching():
            if reviewed != etag_of(version.chain):
                raise Conflict(Phrase("The draft changed after you opened it. Reload this page."))
            given = visit.form.parse(ReplayInput, chain=version.chain)
            result = await replaying.replay(batches, key, given)
        return await visit.render(
            "admin/changing/replay.html",
            people_in(result),
            version=version,
            reviewed=reviewed,
            result=result,
        )

    return with_progress(visit, draw)


@router.post("/proposals/{id}/replay")
async def replay_proposal(visit: Visit, id: UUID) -> Response:
    visit.caller.require(Permission.WORKFLOW_MANAGE)
    async with visit.tx() as tx:
        proposal = await reading.get_proposal(tx, visit.caller, id)
        labels = await reading.labels_of(tx, proposal.changes)

    async def draw(batches: Batches) -> Response:
        effects = None
        with visit.form.catching():
            effects = await reading.effects(batches, id)
        return await visit.render(
            "admin/proposals/replay.html",
            people_in(effects),
            proposal=proposal,
            labels=labels,
            effects=effects,
        )

    return with_progress(visit, draw)
