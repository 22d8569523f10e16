"""Moving open requests to another version of their chain. Each moves whole or not at all."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Annotated, Literal
from uuid import UUID

import sqlalchemy as sa
from pydantic import AfterValidator, BaseModel, Field

from ntf.access import audit
from ntf.access.permissions import Caller
from ntf.approvals.background.changes import load_without_facts
from ntf.approvals.background.summaries import Tally
from ntf.approvals.background.turns import SignalTurns
from ntf.approvals.chains import Chain
from ntf.approvals.changing.batches import Batches
from ntf.approvals.rules.change import Change
from ntf.approvals.rules.commands import moves
from ntf.approvals.setup import schedule, versions
from ntf.approvals.tables import instances
from ntf.approvals.writing import store
from ntf.approvals.writing.lookups import Scope, load_facts
from ntf.approvals.writing.signals import Signal, Signaller
from ntf.db import Tx
from ntf.errors import Conflict, NotFound, NtfError
from ntf.limits import budget
from ntf.outbox.tables import outbox
from ntf.phrases import Phrase, Phrased
from ntf.values import Comment, Model
from ntf_client.calls import Address
from ntf_client.payloads import Status

log = logging.getLogger(__name__)

MOST_IDS = 10_000
BATCH = 50
# The workflows of a larger move hear of it after the answer, a few each second.
MOST_SIGNALLED_AT_ONCE = 20

_OPEN = [status for status in Status if not status.final]
_HELD_TRIES, _HELD_PAUSE_SECONDS = 10, 0.2
_SUMMARY_WAITS = timedelta(minutes=1)


def _not_blank(comment: str) -> str:
    if not comment.strip():
        raise ValueError(Phrase("is required"))
    return comment


class MoveInput(Model):
    comment: Annotated[Comment, AfterValidator(_not_blank)]
    instance_ids: list[UUID] | None = Field(
        default=None,
        max_length=MOST_IDS,
        description="By default, every open request of the type that is on another version.",
    )
    dry_run: bool = False


class MoveResult(BaseModel):
    instance_id: UUID
    outcome: Literal["MOVED", "REFUSED"]
    reason: Phrased | None = None
    code: str | None = None
    requester: str | None = None
    title: str | None = None
    created_at: datetime | None = None
    former_version: int | None = None
    former_approvers: list[str] = Field(default=[], description="Who had its open tasks.")
    approvers: list[str] = Field(default=[], description="Who has them once it has moved.")
    status: Status | None = Field(default=None, description="Once it has moved.")


class Moves(BaseModel):
    results: list[MoveResult]

    def having(self, outcome: Literal["MOVED", "REFUSED"]) -> list[MoveResult]:
        return [result for result in self.results if result.outcome == outcome]


async def move(batches: Batches, key: str, number: int, given: MoveInput) -> Moves:
    """If it is cut short, what has moved stays moved, and another call moves the rest."""
    with batches.under_way():
        return await _move(batches, key, number, given)


async def _move(batches: Batches, key: str, number: int, given: MoveInput) -> Moves:
    async with batches.transaction() as (tx, caller):
        chain = await destination(tx, caller, key, number)
        if not given.dry_run:
            caller.require_seconded(tx.settings)
        ids = given.instance_ids
        ids = await open_elsewhere(tx, key, number) if ids is None else list(dict.fromkeys(ids))
    few = len(ids) <= MOST_SIGNALLED_AT_ONCE
    turns = None if few else SignalTurns(next_signal_at=tx.now)
    mover = _Mover(key, number, chain, given, turns)
    for batch in batches.of(ids, BATCH):
        await mover.move(batches, batch)
    if mover.summaries:
        async with batches.transaction() as (tx, _):
            await mover.summarise(tx, timedelta())
    await batches.runtime.resource(Signaller).send(*mover.signals)
    return Moves(results=[mover.results[id] for id in ids])


async def destination(tx: Tx, caller: Caller, key: str, number: int) -> Chain:
    version = await versions.get_version(tx, caller, key, number)
    if not await schedule.has_been_in_force(tx, key, number):
        message = Phrase(
            "Requests move only to a version that is in force, or was. "
            "Version %(number)s has not been.",
            number=number,
        )
        raise Conflict(message, code="version_not_in_force")
    return version.chain


async def open_elsewhere(tx: Tx, key: str, number: int) -> list[UUID]:
    """The type's open requests that are on another version, oldest first."""
    query = sa.select(instances.c.id).order_by(instances.c.id)
    query = query.where(instances.c.request_type == key, instances.c.version != number)
    # Every open request needs its workflow, and that has an index.
    query = query.where(instances.c.needs_workflow, instances.c.status.in_(_OPEN))
    return list(await tx.scalars(query))


@dataclass
class _Mover:
    key: str
    version: int
    chain: Chain
    given: MoveInput
    turns: SignalTurns | None

    results: dict[UUID, MoveResult] = field(default_factory=dict)
    signals: list[Signal] = field(default_factory=list)  # to send before answering
    tally: Tally = field(default_factory=Tally)
    summaries: list[UUID] = field(default_factory=list)  # in the outbox

    async def move(self, batches: Batches, ids: Sequence[UUID]) -> None:
        """A request that a command holds is tried again, since waiting for it could deadlock."""
        for _ in range(_HELD_TRIES):
            async with batches.transaction() as (tx, caller):
                await self._move_free(tx, caller, ids)
            if not (ids := [id for id in ids if id not in self.results]):
                return
            await asyncio.sleep(_HELD_PAUSE_SECONDS)
        for id in ids:
            message = Phrase("Something else is changing this request. Try again.")
            self.results[id] = _refused(id, Conflict(message, code="busy"))

    async def summarise(self, tx: Tx, wait: timedelta) -> None:
        """Replaces the last batch's summaries, which go out only if the move is cut short."""
        unsent = outbox.c.id.in_(self.summaries) & (outbox.c.status == "PENDING")
        await tx.execute(outbox.delete().where(unsent))
        self.summaries = await self.tally.announce(tx, not_before=tx.now + wait)

    async def _move_free(self, tx: Tx, caller: Caller, ids: Sequence[UUID]) -> None:
        ours = sa.select(instances.c.id).where(instances.c.request_type == self.key)
        known = await tx.scalars(ours.where(instances.c.id.in_(ids)))
        for id in set(ids) - set(known):
            message = Phrase("There is no request of this type with that id.")
            self.results[id] = _refused(id, NotFound(message))
        moved = []
        for before in await self._load(tx, caller, known):
            if after := await self._try(before, caller):
                moved.append((before, after))
            await asyncio.sleep(0)  # Approvals share this event loop.
        if moved and not self.given.dry_run:
            await self._save(tx, caller, moved)

    async def _load(self, tx: Tx, caller: Caller, ids: Sequence[UUID]) -> list[Change]:
        changes = await load_without_facts(tx, ids, lock=not self.given.dry_run)
        if not changes:
            return []
        scope = Scope(actors=set(filter(None, [caller.person])))
        for change in changes:
            change.past = await store.past_of(tx, change.instance)
            scope.people.update(entry.actor for entry in change.past if entry.actor)
            scope.add_instance(change.instance, self.chain, moves.filing_on(change, self.chain))
        facts = await load_facts(replace(tx, now=changes[0].now), scope)
        return [replace(change, facts=facts) for change in changes]

    async def _try(self, before: Change, caller: Caller) -> Change | None:
        old, after = before.instance, None
        by = caller.person or f"service:{caller.service or 'operator'}"
        asked = (self.version, self.chain, caller.person, by, self.given.comment)
        try:
            after = await budget.run(lambda: moves.move(before, *asked))
        except NtfError as error:
            result = _refused(old.id, error)
        except Exception:
            log.exception("Could not move the instance %s", old.id)
            fault = NtfError(Phrase("NTF could not route this request. Its log has the cause."))
            result = _refused(old.id, fault)
        else:
            result = MoveResult(instance_id=old.id, outcome="MOVED", status=after.instance.status)
            result.approvers = _holders(after)
        result.requester, result.title, result.created_at = old.requester, old.title, old.created_at
        result.former_version, result.former_approvers = old.version, _holders(before)
        self.results[old.id] = result
        return after

    async def _save(self, tx: Tx, caller: Caller, moved: list[tuple[Change, Change]]) -> None:
        self.tally.add([event for _, after in moved for event in after.events])
        audited = {}
        for before, after in moved:
            instance, signal = after.instance, None
            if self.turns:
                await self.turns.signal(tx, after)
            else:
                signal = Signal.after(Address(tx.tenant, self.key, instance.subject), after)
                self.signals.append(signal)
            await store.name_steps(tx, instance, before.chain)
            await store.save(tx, after, signal=signal)
            audited[instance.subject] = {
                "request_type": self.key,
                "instance_id": str(instance.id),
                "requester": instance.requester,
                "former_version": before.instance.version,
                "version": self.version,
            }
        await audit.record_each(tx, caller, "request.moved", audited)
        await self.summarise(tx, _SUMMARY_WAITS)


def _refused(id: UUID, error: NtfError) -> MoveResult:
    return MoveResult(instance_id=id, outcome="REFUSED", reason=error.message, code=error.code)


def _holders(change: Change) -> list[str]:
    return list(dict.fromkeys(task.assignee for task in change.instance.tasks))
