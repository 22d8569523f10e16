"""Acting on a proposal whose request has ended.

The decision writes an outbox entry in its own transaction, and the changes commit together with the
proposal's result. So whichever process dies, they are made once.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from uuid import UUID

import sqlalchemy as sa

from ntf.access import audit
from ntf.access.permissions import Caller
from ntf.approvals.changing import moving
from ntf.approvals.changing.batches import Batches
from ntf.approvals.proposals import reading, timetables
from ntf.approvals.proposals.changes import Move, Publish
from ntf.approvals.proposals.reading import Proposal, Result, Unmoved
from ntf.approvals.tables import proposals
from ntf.db import Tx
from ntf.errors import Conflict, NtfError, RateLimited, Unavailable
from ntf.outbox.entries import Entry, emit
from ntf.phrases import Phrase, stored
from ntf.runtime import Runtime

_AUDITED = {
    "APPROVED": "proposal.approved",
    "REJECTED": "proposal.rejected",
    "WITHDRAWN": "proposal.withdrawn",
}


async def finish_proposals(runtime: Runtime, relay: Tx, entries: Sequence[Entry]) -> None:
    """Each in transactions of its own, since a move takes many."""
    for entry in entries:
        id = UUID(entry.body["instance_id"])
        async with runtime.db.tenant(relay.tenant) as tx:
            if (proposal := await _unfinished(tx, id)) is None:
                continue
            result = await _apply(tx, proposal) if proposal.status == "APPROVED" else None
            moves = [change for change in proposal.changes if isinstance(change, Move)]
            if not (moves and result and result.applied):
                await _finish(tx, proposal, result)
                continue
        result = await _move(runtime, relay.tenant, proposal, moves)
        async with runtime.db.tenant(relay.tenant) as tx:
            if await _unfinished(tx, id):
                await _finish(tx, proposal, result)


async def _unfinished(tx: Tx, id: UUID) -> Proposal | None:
    waiting = (proposals.c.instance_id == id) & proposals.c.finished_at.is_(None)
    locked = await tx.first(sa.select(proposals.c.instance_id).where(waiting).with_for_update())
    return await reading.find(tx, id) if locked else None


async def _apply(tx: Tx, proposal: Proposal) -> Result:
    result, proposer = Result(applied=True), proposal.proposer(tx.tenant)
    await timetables.lock(tx, proposal.changes)
    try:
        async with tx.connection.begin_nested():
            if problem := await reading.outdated(tx, proposal):
                raise Conflict(problem)
            for change in proposal.changes:
                if (number := await change.make(tx, proposer)) and isinstance(change, Publish):
                    result.versions[proposal.name_of(change)] = number
    except (Unavailable, RateLimited):
        raise
    except NtfError as error:
        return Result(applied=False, problem=error.message)
    return result


async def _move(runtime: Runtime, tenant: str, proposal: Proposal, moves: list[Move]) -> Result:
    @asynccontextmanager
    async def session() -> AsyncIterator[tuple[Tx, Caller]]:
        async with runtime.db.tenant(tenant) as tx:
            yield tx, proposal.proposer(tenant)

    batches, result = Batches(runtime, tenant, session), Result(applied=True)
    for move in moves:
        done = await moving.move(batches, move.request_type, move.version, move.as_input())
        for one in done.results:
            # One that is there already may have been moved by an attempt that was cut short.
            if one.code in (None, "same_version"):
                result.moved += 1
            else:
                result.unmoved.append(Unmoved(instance_id=one.instance_id, code=one.code))
    if result.unmoved:
        result.applied = bool(result.moved)
        result.problem = Phrase(
            "Requests that could not be moved: %(count)s of %(total)s.",
            count=len(result.unmoved),
            total=len(result.unmoved) + result.moved,
        )
    return result


async def _finish(tx: Tx, proposal: Proposal, result: Result | None) -> None:
    id, summary = proposal.instance_id, await reading.summary_of(tx, proposal.changes)
    kept = result and result.model_dump(mode="json") | {"phrase": stored(result.problem)}
    ours = proposals.update().where(proposals.c.instance_id == id)
    await tx.execute(ours, {"finished_at": tx.now, "result": kept})

    ntf, about = (
        Caller(tx.tenant, service="ntf"),
        {"instance_id": str(id), "phrase": stored(summary)},
    )
    decider = Caller(tx.tenant, proposal.decided_by) if proposal.decided_by else ntf
    await audit.record(tx, decider, _AUDITED[proposal.status], summary, **about)
    if result is None:
        return
    if not result.applied:
        await audit.record(tx, ntf, "proposal.failed", summary, **about, problem=result.problem)
    event = {
        "instance_id": str(id),
        "title": proposal.title,
        "requester": proposal.created_by,
        "approvers": [proposal.decided_by],
        "status": "APPLIED" if result.applied else "FAILED",
        "reason": result.problem,
    }
    await emit(tx, "ntf.proposal.finished", event)
