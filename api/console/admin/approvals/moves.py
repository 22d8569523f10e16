"""Moving open requests to a version: a dry run, then the move of those that were left ticked."""

from fastapi import APIRouter, Response

from api.console.admin.progress import with_progress
from api.console.visits import PersonVisit, Visit
from api.mentions import people_in
from ntf.access.permissions import Permission
from ntf.approvals.changing import moving
from ntf.approvals.changing.batches import Batches
from ntf.approvals.changing.moving import MoveInput, Moves
from ntf.approvals.proposals.gate import propose_move_if_needed
from ntf.approvals.proposals.reading import Proposal
from ntf.approvals.setup import schedule, versions
from ntf.errors import Invalid
from ntf.phrases import Phrase

router = APIRouter(prefix="/admin/chains/{key}/versions/{number}/move")

SHOWN = 200


async def count_offered(visit: PersonVisit, key: str, number: int) -> int:
    """How many open requests this person could try to move to a version."""
    if not visit.caller.can(Permission.WORKFLOW_MANAGE):
        return 0
    async with visit.tx() as tx:
        if not await schedule.has_been_in_force(tx, key, number):
            return 0
        return len(await moving.open_elsewhere(tx, key, number))


@router.get("")
async def show(visit: Visit, key: str, number: int) -> Response:
    await _check_destination(visit, key, number)
    return await _draw(visit, key, number)


@router.post("/dry-run")
async def dry_run(visit: Visit, key: str, number: int) -> Response:
    await _check_destination(visit, key, number)
    return with_progress(visit, lambda batches: _foresee(visit, batches, key, number))


@router.post("")
async def move(visit: Visit, key: str, number: int) -> Response:
    await _check_destination(visit, key, number)

    async def draw(batches: Batches) -> Response:
        with visit.form.catching():
            if not (ids := " ".join(visit.form.all("ids")).split()):
                raise Invalid(Phrase("Tick at least one request."))
            given = MoveInput.parse({"comment": visit.form.get("comment"), "instance_ids": ids})
            if proposal := await propose_move_if_needed(batches, key, number, given):
                return await _draw(visit, key, number, proposal=proposal)
            done = await moving.move(batches, key, number, given)
            return await _draw(visit, key, number, done, moved=True)
        return await _foresee(visit, batches, key, number)

    return with_progress(visit, draw)


async def _check_destination(visit: PersonVisit, key: str, number: int) -> None:
    visit.caller.require(Permission.WORKFLOW_MANAGE)
    await visit.call(moving.destination, key, number)


async def _foresee(visit: PersonVisit, batches: Batches, key: str, number: int) -> Response:
    foreseen = None
    with visit.form.catching():
        given = MoveInput(comment="Dry run", dry_run=True)
        foreseen = await moving.move(batches, key, number, given)
    return await _draw(visit, key, number, foreseen)


async def _draw(
    visit: PersonVisit,
    key: str,
    number: int,
    moves: Moves | None = None,
    *,
    moved: bool = False,
    proposal: Proposal | None = None,
) -> Response:
    return await visit.render(
        "admin/changing/move.html",
        people=people_in(moves),
        workflow=await visit.call(versions.get_workflow, key),
        number=number,
        elsewhere=await count_offered(visit, key, number),
        moves=moves,
        moved=moved,
        proposal=proposal,
        shown=SHOWN,
        most=moving.MOST_IDS,
    )
