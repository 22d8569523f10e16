"""Running a type's past requests through a draft, on today's directory. Nothing is changed."""

import asyncio
from collections.abc import Sequence
from datetime import datetime, time
from functools import partial
from typing import Self
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel, Field, field_validator, model_validator

from ntf.approvals.chains import Chain
from ntf.approvals.changing.batches import Batches
from ntf.approvals.changing.comparison import (
    Comparison,
    Counted,
    Estimate,
    Load,
    Outcomes,
    PastRequest,
)
from ntf.approvals.rules.facts import Facts
from ntf.approvals.setup import request_types, versions
from ntf.approvals.setup.request_types import RequestType, RequestTypeInput
from ntf.approvals.writing.lookups import Scope, load_facts
from ntf.db import Tx
from ntf.db.plans import plan_afresh
from ntf.directory.rules import is_pseudonym
from ntf.limits import budget
from ntf.phrases import Phrase
from ntf.reports.periods import FIRST_DAY, Day
from ntf.values import Instant, Model

MOST = 20_000
BATCH = 100

_NEWEST = sa.text("""
    SELECT id, count(*) OVER () AS total FROM ntf.instances
    WHERE request_type = :key AND created_at >= :since ORDER BY created_at DESC, id LIMIT :most
""")
_REQUESTS = sa.text("""
    SELECT id, requester, initiator, title, created_at, state -> 'context' AS context
    FROM ntf.instances WHERE id = ANY(CAST(:ids AS uuid[])) ORDER BY created_at DESC, id
""")
_PACES = sa.text("""
    SELECT closed_by AS person, percentile_cont(0.5) WITHIN GROUP (
        ORDER BY date_part('epoch', closed_at - created_at)) / 3600 AS hours
    FROM ntf.tasks WHERE decision IS NOT NULL AND closed_at > :now - interval '1 year'
    GROUP BY closed_by
""")


class ReplayInput(Model):
    version: int | None = Field(default=None, description="By default, the one in force.")
    chain: Chain | None = Field(default=None, description="One that is not saved yet.")
    since: Instant | Day | None = Field(
        default=None,
        union_mode="left_to_right",
        description="Only requests filed from this time, or this day in the tenant's zone.",
    )

    @field_validator("since", mode="before")
    @classmethod
    def _not_a_number(cls, since: object) -> object:
        """Pydantic would take the year 2027 for that many seconds after 1970."""
        if since is not None and "-" not in str(since)[1:]:
            raise ValueError(Phrase("must be a day, such as 2027-04-01, or a time"))
        return since

    @model_validator(mode="after")
    def _one_draft(self) -> Self:
        if self.chain and self.version is not None:
            raise ValueError(Phrase("give a version or a chain, and not both"))
        return self


class LeftOut(BaseModel):
    erased: int = Field(default=0, description="Their requester was erased, with their context.")
    older: int = Field(default=0, description=f"Than the newest {MOST:,}.")


class Replay(BaseModel):
    """`before` is with the chain in force, and `after` with the draft."""

    requests: int = Field(description="How many were replayed.")
    of_leavers: int = Field(description="Of those, routed from where a leaver last stood.")
    left_out: LeftOut
    changed: Counted
    blocked: Outcomes
    refused: Outcomes
    automatic: Outcomes
    load: list[Load]
    turnaround: Estimate


async def replay(
    batches: Batches, key: str, given: ReplayInput, type: RequestTypeInput | None = None
) -> Replay:
    """`type` is a change to the request type that would be saved along with the chain."""
    with batches.under_way():
        return await _replay(batches, key, given, type)


async def _replay(
    batches: Batches, key: str, given: ReplayInput, type: RequestTypeInput | None
) -> Replay:
    async with batches.transaction() as (tx, _):
        comparison = await _comparison(tx, (await request_types.find(tx, key)).after(type), given)
        rows = await tx.all(_NEWEST, {"key": key, "since": _since(tx, given), "most": MOST})
    left_out = LeftOut(older=rows[0].total - len(rows) if rows else 0)
    replayed = of_leavers = 0
    for batch in batches.of([row.id for row in rows], BATCH):
        async with batches.transaction() as (tx, _):
            requests, facts = await _load(tx, comparison, batch)
        left_out.erased += len(batch) - len(requests)
        replayed += len(requests)
        of_leavers += sum(facts.people[one.requester].status == "INACTIVE" for one in requests)
        async with batches.turn():
            for one in requests:
                comparison.add(one, *await budget.run(partial(comparison.route, one, facts)))
                await asyncio.sleep(0)  # Approvals share this event loop.
    return Replay(
        requests=replayed,
        of_leavers=of_leavers,
        left_out=left_out,
        changed=comparison.changed,
        blocked=comparison.outcomes["BLOCKED"],
        refused=comparison.outcomes["REFUSED"],
        automatic=comparison.outcomes["AUTOMATIC"],
        load=comparison.load,
        turnaround=comparison.turnaround,
    )


async def _comparison(tx: Tx, found: RequestType, given: ReplayInput) -> Comparison:
    key = found.key
    _, current = await versions.chain_of(tx, key)
    draft = given.chain or (await versions.chain_of(tx, key, given.version))[1]
    await versions.check_fit(tx, key, draft, found)
    await tx.allow_slow_statements()
    paces = {row.person: row.hours for row in await tx.all(_PACES, {"now": tx.now})}
    type = found.for_routing()
    return Comparison(key, type, current, draft, paces)


def _since(tx: Tx, given: ReplayInput) -> datetime:
    if isinstance(given.since, datetime):
        return given.since
    return datetime.combine(given.since or FIRST_DAY, time(), tx.settings.zone)


async def _load(
    tx: Tx, comparison: Comparison, ids: Sequence[UUID]
) -> tuple[list[PastRequest], Facts]:
    """Leaves out the erased, whose blank context would pass for a real one."""
    await plan_afresh(tx)
    rows = await tx.all(_REQUESTS, {"ids": list(ids)})
    requests = [PastRequest(*row) for row in rows if not is_pseudonym(row.requester)]
    scope = Scope(actors={request.initiator for request in requests})
    for chain in (comparison.current, comparison.draft):
        scope.add_chain(chain)
        for one in requests:
            scope.add_filing(comparison.type.filing(one.requester, one.context, chain), chain)
    facts = await load_facts(tx, scope)
    # Someone may be erased between the two reads.
    return [request for request in requests if request.requester in facts.people], facts
