"""Proposals as their proposers and the other admins see them."""

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.access.permissions import Caller, Grant, Permission
from ntf.approvals.chains.proposals import SECOND_ADMIN_ROLE
from ntf.approvals.changing import moving, replaying
from ntf.approvals.changing.batches import Batches
from ntf.approvals.changing.moving import Moves
from ntf.approvals.changing.replaying import Replay, ReplayInput
from ntf.approvals.proposals import timetables
from ntf.approvals.proposals.changes import CHANGES, Move, Proposed, Publish
from ntf.approvals.proposals.timetables import Timetable
from ntf.approvals.setup import request_types
from ntf.approvals.setup.request_types import RequestType, RequestTypeInput
from ntf.approvals.tables import instances, proposals
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.errors import NotFound
from ntf.paging import Page, Paging
from ntf.phrases import Phrase, Phrased, joined, restored

Status = Literal["WAITING", "BLOCKED", "APPROVED", "APPLIED", "FAILED", "REJECTED", "WITHDRAWN"]

_STATUSES = {"RUNNING": "WAITING", "CANCELLED": "WITHDRAWN"}
_WITH_REQUESTS = sa.select(
    proposals,
    *instances.c["title", "status", "created_at"],
    sa.func.jsonb_path_query_first(
        instances.c.state, sa.literal_column("'$.decided_by[0]'"), type_=sa.JSON
    ).label("decided_by"),
).join(instances, instances.c.id == proposals.c.instance_id)


class Unmoved(BaseModel):
    instance_id: UUID
    code: str | None


class Result(BaseModel):
    applied: bool
    problem: Phrased | None = Field(default=None, description="Why not, or why only in part.")
    versions: dict[str, int] = Field(default={}, description="As published, keyed as replays are.")
    moved: int = 0
    unmoved: list[Unmoved] = []


class Proposal(BaseModel):
    instance_id: UUID = Field(description="Of the request that asks the other admins.")
    title: str | None
    status: Status = Field(description="APPROVED lasts only until it is APPLIED or FAILED.")
    created_at: datetime
    created_by: str
    service: str | None = Field(exclude=True)
    decided_by: str | None
    changes: list[Proposed]
    timetables: dict[str, Timetable] = Field(description="When it was proposed, by request type.")
    result: Result | None

    @property
    def is_open(self) -> bool:
        return self.status in ("WAITING", "BLOCKED")

    def name_of(self, change: Publish) -> str:
        """Its request type, and for any but the first chain of that type, `KEY@DAY`."""
        key = change.request_type
        return key if change is self._chains_of(key)[0] else f"{key}@{change.chain.effective_from}"

    def type_of(self, key: str) -> RequestTypeInput | None:
        """What is saved with the first of a request type's chains, and holds for them all."""
        return next((one.type for one in self._chains_of(key) if one.type), None)

    def _chains_of(self, key: str) -> list[Publish]:
        return [one for one in self.changes if isinstance(one, Publish) and one.request_type == key]

    def proposer(self, tenant: str) -> Caller:
        """With the right that they had when they proposed it, which the approval confirms."""
        person = None if self.service or self.created_by == "operator" else self.created_by
        return Caller(tenant, person, self.service, (Grant(SECOND_ADMIN_ROLE),), seconded=True)


class ProposalFilter(Paging):
    open: bool = Field(default=False, description="Only those that are not finished.")


class Effects(BaseModel):
    replays: dict[str, Replay] = Field(
        description="By request type. A further chain of the same type is `KEY@DAY`."
    )
    moves: Moves | None = Field(description="A dry run.")


async def list_proposals(tx: Tx, caller: Caller, filters: ProposalFilter) -> Page[Proposal]:
    """Newest first."""
    caller.require(Permission.INSTANCE_READ)
    id = proposals.c.instance_id
    query = _WITH_REQUESTS.order_by(id.desc()).limit(filters.limit + 1)
    if cursor := filters.cursor_id():
        query = query.where(id < cursor)
    if filters.open:
        query = query.where(proposals.c.finished_at.is_(None))
    return filters.page(list(map(_proposal, await tx.all(query))), lambda one: one.instance_id)


async def get_proposal(tx: Tx, caller: Caller, instance_id: UUID) -> Proposal:
    caller.require(Permission.INSTANCE_READ)
    return await find(tx, instance_id)


async def find(tx: Tx, instance_id: UUID) -> Proposal:
    if row := await tx.first(_WITH_REQUESTS.where(proposals.c.instance_id == instance_id)):
        return _proposal(row)
    raise NotFound(Phrase("There is no such request."))


async def all_open(tx: Tx) -> list[Proposal]:
    rows = await tx.all(_WITH_REQUESTS.where(proposals.c.finished_at.is_(None)))
    return [proposal for proposal in map(_proposal, rows) if proposal.is_open]


async def outdated(tx: Tx, proposal: Proposal) -> Phrase | None:
    """A chain is approved as a difference, and would undo whatever has been published since."""
    published = [change for change in proposal.changes if isinstance(change, Publish)]
    for key, timetable in (await timetables.read(tx, published)).items():
        if timetable != proposal.timetables[key]:
            return Phrase(
                "The versions of %(label)s have changed since this was proposed. Propose it again.",
                label=(await labels_of(tx, published))[key],
            )
    return None


async def labels_of(tx: Tx, changes: Iterable[Proposed]) -> dict[str | None, str]:
    """By request type, with those that are not registered yet."""
    labels: dict[str | None, str] = {None: ""}
    for key in filter(None, (change.request_type for change in changes)):
        labels[key] = (await request_types.lookup(tx, key) or RequestType.new(key)).label
    return labels


async def summary_of(tx: Tx, changes: Sequence[Proposed]) -> Phrase:
    labels = await labels_of(tx, changes)
    return joined("; ", dict.fromkeys(one.said(labels[one.request_type]) for one in changes))


async def effects(batches: Batches, instance_id: UUID) -> Effects:
    """On today's directory and requests. Nothing is changed."""
    async with batches.transaction() as (tx, caller):
        proposal = await get_proposal(tx, caller, instance_id)
        registered = await request_types.keys(tx)

    @asynccontextmanager
    async def as_proposer() -> AsyncIterator[tuple[Tx, Caller]]:
        async with batches.session() as (tx, _):
            yield tx, proposal.proposer(tx.tenant)

    found = Effects(replays={}, moves=None)
    for change in proposal.changes:
        if isinstance(change, Publish) and (key := change.request_type) in registered:
            given = ReplayInput(chain=change.chain)
            replay = await replaying.replay(batches, key, given, proposal.type_of(key))
            found.replays[proposal.name_of(change)] = replay
        elif isinstance(change, Move):
            theirs, dry_run = replace(batches, session=as_proposer), change.as_input(dry_run=True)
            found.moves = await moving.move(theirs, change.request_type, change.version, dry_run)
    return found


def _proposal(row: Row) -> Proposal:
    fields: dict[str, Any] = {**row._mapping, "changes": CHANGES.validate_python(row.changes)}
    fields["status"] = _STATUSES.get(row.status, row.status)
    if result := row.result:
        problem = result["problem"] and restored(result["problem"], result["phrase"])
        fields["result"] = result | {"problem": problem}
        fields["status"] = "APPLIED" if result["applied"] else "FAILED"
    return Proposal.model_validate(fields)
