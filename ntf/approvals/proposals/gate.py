"""The gate that every way in calls before it changes which chain is in force.

The operations themselves refuse a caller who has not been seconded, so a way in that forgets the
gate fails, and publishes nothing.
"""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from sqlalchemy.dialects.postgresql import insert

from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.approvals.chains import Chain
from ntf.approvals.chains.proposals import ISSUERS, PROPOSAL, PROPOSAL_CHAIN
from ntf.approvals.changing import moving
from ntf.approvals.changing.batches import Batches
from ntf.approvals.commands import Start
from ntf.approvals.proposals import reading, timetables
from ntf.approvals.proposals.changes import (
    CHANGES,
    Cancel,
    Move,
    Proposed,
    Publish,
    Retire,
    TurnOff,
)
from ntf.approvals.proposals.reading import Proposal
from ntf.approvals.proposals.timetables import Timetable
from ntf.approvals.setup import fit, request_types
from ntf.approvals.setup.registering import is_module
from ntf.approvals.setup.request_types import RequestTypeInput
from ntf.approvals.tables import chains, proposals
from ntf.approvals.tables import request_types as type_table
from ntf.approvals.writing import signals
from ntf.approvals.writing.engine import Engine
from ntf.approvals.writing.lookups import second_admins
from ntf.db import Tx
from ntf.db.base import tenants
from ntf.directory import settings
from ntf.errors import from_json
from ntf.ids import new_id
from ntf.outbox.entries import enqueue
from ntf.phrases import Phrase, stored
from ntf.reports.periods import FIRST_DAY
from ntf.tenant_settings import SECOND_ADMIN, TenantSettings

_TYPE: dict[str, Any] = {
    "key": PROPOSAL,
    "label": "Proposal",
    "owner": "NTF",  # No service can have this name.
    "context_schema": {
        "type": "object",
        "properties": {ISSUERS: {"type": "array", "title": "Key or token issued by"}},
    },
    "handlers": [],
    "raised_by": [],
    "live_from": None,
}


async def propose_if_needed(tx: Tx, caller: Caller, *changes: Proposed) -> Proposal | None:
    """None means that the caller is to go on, and make the changes in this same transaction.

    Otherwise nothing has changed: they are now one proposal, to be applied whole or not at all.
    Changes that would be refused are refused here, before anybody is asked.
    """
    if not tx.settings.publishing_second_admin:
        return None
    off = any(isinstance(change, TurnOff) for change in changes)
    caller.require(Permission.TENANT_MANAGE if off else Permission.WORKFLOW_MANAGE)
    await timetables.lock(tx, changes)
    before = await timetables.read(tx, changes)
    async with _trial(tx, caller) as seconded:
        for change in changes:
            await change.make(tx, seconded)
        after = await timetables.read(tx, changes)

    async def matters(change: Proposed) -> bool:
        key = change.request_type
        if key is None or isinstance(change, Move) or before[key] != after[key]:
            return True
        return await _changes_type(tx, change)

    # A file's other chains are in force already, and would only bury the difference.
    kept = [await _listed(tx, one) for one in changes if await matters(one)]
    return await _propose(tx, caller, kept, before) if kept else None


async def change_for_type(
    tx: Tx, caller: Caller, key: str, given: RequestTypeInput
) -> Publish | None:
    """A form or lines that would route otherwise wait as a publication of the same chain."""
    if not tx.settings.publishing_second_admin:
        return None
    await request_types.lock(tx, key)
    type = await request_types.lookup(tx, key)
    if not type or type.owner or is_module(caller):
        return None
    if not await fit.reroutes(tx, type, type.after(given)):
        return None
    first, *_ = await request_types.now_or_later(tx, key)
    return Publish(request_type=key, chain=Chain.from_stored(first.chain), type=given)


async def propose_type_if_needed(
    tx: Tx, caller: Caller, key: str, given: RequestTypeInput
) -> Proposal | None:
    change = await change_for_type(tx, caller, key, given)
    return await propose_if_needed(tx, caller, change) if change else None


async def make_or_propose(tx: Tx, caller: Caller, change: Cancel | Retire) -> Proposal | None:
    """For a way in that needs no result."""
    if not (proposal := await propose_if_needed(tx, caller, change)):
        await change.make(tx, caller)
    return proposal


async def propose_move_if_needed(
    batches: Batches, key: str, number: int, given: moving.MoveInput
) -> Proposal | None:
    """A move brings no transaction of its own."""
    if given.dry_run:
        return None
    async with batches.transaction() as (tx, caller):
        said = {"instance_ids": given.instance_ids, "actor": caller.name, "comment": given.comment}
        move = Move.parse({"request_type": key, "version": number, **said})
        return await propose_if_needed(tx, caller, move)


async def save_settings(
    tx: Tx, caller: Caller, patch: Mapping[str, Any]
) -> tuple[TenantSettings, Proposal | None]:
    """Turning the second admin off is proposed. The rest of the patch is saved at once."""
    caller.require(Permission.TENANT_MANAGE)
    proposal = None
    if tx.settings.publishing_second_admin:
        await tx.execute(tenants.select().with_for_update())  # A lock would end with the trial.
        async with _trial(tx, caller) as seconded:
            wanted = await settings.patch_settings(tx, seconded, patch)
        if not wanted.publishing_second_admin:
            proposal = await propose_if_needed(tx, caller, TurnOff())
            patch = wanted.model_dump(mode="json") | {SECOND_ADMIN: True}
    return await settings.patch_settings(tx, caller, patch), proposal


async def too_few_admins(tx: Tx, saved: TenantSettings) -> list[Phrase]:
    if not saved.publishing_second_admin or len(await second_admins(tx)) > 1:
        return []
    return [
        Phrase(
            "Fewer than two people may publish chains. "
            "What an only HR admin proposes waits until there is another."
        )
    ]


@asynccontextmanager
async def _trial(tx: Tx, caller: Caller) -> AsyncIterator[Caller]:
    """The caller as if they had been seconded. Whatever they do is undone."""
    async with tx.connection.begin_nested() as savepoint:
        yield replace(caller, seconded=True)
        await savepoint.rollback()


async def _changes_type(tx: Tx, change: Proposed) -> bool:
    if not (isinstance(change, Publish) and change.type):
        return False
    type = await request_types.find(tx, change.request_type)
    return type.after(change.type) != type


async def _listed(tx: Tx, change: Proposed) -> Proposed:
    """A request that is filed after the proposal is no part of what is approved."""
    if isinstance(change, Move) and change.instance_ids is None:
        ids = await moving.open_elsewhere(tx, change.request_type, change.version)
        return change.model_copy(update={"instance_ids": ids})
    return change


async def _propose(
    tx: Tx, caller: Caller, changes: list[Proposed], before: Mapping[str, Timetable]
) -> Proposal:
    """The same again, as from a pipeline that runs twice, finds the proposal that is open."""
    await tx.lock("proposals")
    before = {key: before[key] for change in changes if (key := change.request_type)}
    kept = CHANGES.dump_python(changes, mode="json")
    for other in await reading.all_open(tx):
        if (CHANGES.dump_python(other.changes, mode="json"), other.timetables) == (kept, before):
            return other

    summary = await reading.summary_of(tx, changes)
    start = Start(
        request_type=PROPOSAL,
        subject=new_id().hex,
        requester=caller.person or f"service:{caller.service or 'operator'}",
        title=summary if len(summary) <= 200 else f"{summary[:199]}…",
        context={ISSUERS: issuers} if (issuers := caller.issuing_people) else {},
    )
    await _register(tx)
    engine = Engine(tx, PROPOSAL, start.subject)
    outcome = await engine.start(start, proposing=True)
    if outcome.refusal or not outcome.change:
        raise from_json(outcome.refusal or {})
    signal = signals.Signal.after(engine.address, outcome.change)
    await enqueue(tx, signals.OUTBOX_KIND, signal.as_json())

    id = outcome.change.instance.id
    row = {"instance_id": id, "created_by": caller.name, "service": caller.service}
    then = {key: timetable.model_dump(mode="json") for key, timetable in before.items()}
    await tx.execute(proposals.insert(), row | {"changes": kept, "timetables": then})
    await audit.record(
        tx, caller, "proposal.raised", summary, instance_id=str(id), phrase=stored(summary)
    )
    return await reading.find(tx, id)


async def _register(tx: Tx) -> None:
    """With a tenant's first proposal, so that other tenants never see the type."""
    version = {"request_type": PROPOSAL, "version": 1, "chain": PROPOSAL_CHAIN.stored()}
    made = {"created_at": tx.now, "created_by": "service:ntf", "published_at": tx.now}
    # From the first day, whatever time zone the tenant moves to.
    in_force = {"effective_on": FIRST_DAY}
    await tx.execute(insert(type_table).on_conflict_do_nothing(), _TYPE)
    await tx.execute(insert(chains).on_conflict_do_nothing(), version | made | in_force)
