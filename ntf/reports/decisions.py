"""Who decided what, and the decisions that did not go the usual way."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.access.permissions import Caller
from ntf.approvals.chains import Chain, Lines
from ntf.approvals.commands import Source
from ntf.approvals.rules.state import GroupKey
from ntf.approvals.setup import request_types, versions
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.directory.names import names_of
from ntf.paging import Page
from ntf.reports import sums
from ntf.reports.automatic import CAUSE
from ntf.reports.entries import (
    NEWEST_FIRST,
    EntryFilter,
    approved_another_step,
    page_of,
    version_then,
)
from ntf.reports.periods import OF_TYPE, within
from ntf.values import PersonId
from ntf.values.amounts import Number

Outcome = Literal["APPROVED", "REJECTED", "SENT_BACK"]
Unusual = Literal["AUTOMATIC", "COVERED", "REASSIGNED", "KEPT", "MOVED", "TEMPORAL", "TWO_STEPS"]

_PEOPLE = ("requester", "actor", "acting_for")
_EARLIER = "SELECT FROM ntf.timeline o WHERE o.instance_id = e.instance_id AND o.seq < e.seq"
_APPROVAL = "e.kind NOT IN ('REJECTED', 'SENT_BACK')"
_BY_RULE = f"{_APPROVAL} AND e.auto AND e.kind <> 'KEPT'"
_UNUSUAL: dict[Unusual, str] = {
    "AUTOMATIC": f"{_BY_RULE} AND {CAUSE} <> 'ON_BEHALF'",
    "COVERED": f"{_BY_RULE} AND {CAUSE} = 'ON_BEHALF'",
    # An admin's choice outlives a move, which renumbers steps. The first release had no ids.
    "REASSIGNED": f"""{_APPROVAL} AND EXISTS ({_EARLIER}
        AND o.kind IN ('ASSIGNED', 'REASSIGNED') AND o.actor IS NOT NULL
        AND o.revision IN (e.revision, e.approved_revision)
        AND o.person = coalesce(e.acting_for, e.actor)
        AND coalesce(o.step_id = e.step_id, o.step = e.step)
        AND o.group -> 'key' IS NOT DISTINCT FROM e.group -> 'key' OFFSET 0)""",
    "KEPT": "e.kind = 'KEPT'",
    "MOVED": f"{_APPROVAL} AND EXISTS ({_EARLIER} AND o.kind = 'MOVED' OFFSET 0)",
    "TEMPORAL": f"{_APPROVAL} AND e.source = 'TEMPORAL'",
    "TWO_STEPS": approved_another_step(or_kept=True),
}
_EXCEPTIONS = "array_remove(ARRAY[{}], NULL)".format(
    ", ".join(f"CASE WHEN {test} THEN '{name}' END" for name, test in _UNUSUAL.items())
)
_FILTERS = {
    "instance_id": "e.instance_id = :instance_id",
    "requester": "i.requester = :requester",
    "actor": ":actor IN (e.actor, e.acting_for)",
    "decision": f"CASE WHEN {_APPROVAL} THEN 'APPROVED' ELSE e.kind END = :decision",
    "source": "e.source = :source",
}
# The one automatic entry of another kind is the end of a request to which no step applied.
_SELECT = f"""
    SELECT e.at, e.instance_id, e.seq, i.request_type, i.subject, i.title, i.requester,
        e.revision, {version_then("i")} AS version, e.step, e.group -> 'key' AS group,
        CASE WHEN {_APPROVAL} THEN 'APPROVED' ELSE e.kind END AS decision,
        e.actor, e.acting_for, e.added IS NOT NULL AS added, e.auto, e.source, e.comment,
        {_EXCEPTIONS} AS exceptions, i.state -> 'lines' AS lines,
        (SELECT context FROM ntf.timeline o WHERE o.instance_id = e.instance_id
            AND o.revision = e.revision AND o.kind IN ('STARTED', 'REVISED') LIMIT 1),
        (SELECT jsonb_agg(o.lines ORDER BY o.seq) FROM ntf.timeline o
            WHERE o.instance_id = e.instance_id AND o.revision = e.revision AND o.seq <= e.seq
            AND jsonb_typeof(o.lines) = 'array') AS cuts
    FROM ntf.timeline e, LATERAL (SELECT * FROM ntf.instances WHERE id = e.instance_id OFFSET 0) i
    WHERE (e.kind IN ('APPROVED', 'KEPT', 'REJECTED', 'SENT_BACK') OR e.auto)
        AND {within("e.at")} AND {OF_TYPE}
"""


class DecisionFilter(EntryFilter):
    instance_id: UUID | None = None
    requester: PersonId | None = None
    actor: PersonId | None = Field(None, description="Who decided, or for whom it was decided")
    decision: Outcome | None = None
    source: Source | None = None


class ExceptionFilter(DecisionFilter):
    exception: Unusual | None = None


class Decision(BaseModel):
    at: datetime
    instance_id: UUID
    request_type: str
    subject: str
    title: str | None
    requester: str
    requester_name: str | None
    revision: int
    version: int = Field(description="Of the chain, when it was decided")
    step: int | None = Field(description="Null when no step applied")
    step_id: str | None
    step_name: str | None
    group: GroupKey | None
    decision: Outcome
    actor: str | None = Field(description="Null for a timeout, and when no step applied")
    actor_name: str | None
    acting_for: str | None
    acting_for_name: str | None
    added: bool = Field(description="An approver added them; the chain did not ask for them")
    auto: bool
    source: Source | None
    amount: Number | None = Field(description="As claimed in that revision, for the group if any")
    approved_amount: Number | None = Field(description="Of an approval: after the cuts until then")
    comment: str | None
    exceptions: list[Unusual]


Decisions = Page[Decision]


async def decisions(tx: Tx, caller: Caller, where: DecisionFilter) -> Decisions:
    """A kept approval is no new decision, so it is only among the exceptions."""
    return await _report(tx, caller, where, "e.kind <> 'KEPT'")


async def exceptions(tx: Tx, caller: Caller, where: ExceptionFilter) -> Decisions:
    wanted = (test for name, test in _UNUSUAL.items() if where.exception in (None, name))
    return await _report(tx, caller, where, f"({' OR '.join(wanted)})")


async def _report(tx: Tx, caller: Caller, where: DecisionFilter, test: str) -> Decisions:
    used = (sql for name, sql in _FILTERS.items() if getattr(where, name) is not None)
    query = sa.text(" AND ".join([_SELECT, *used, test, NEWEST_FIRST]))
    page = await page_of(tx, caller, query, where)
    rows = page.items
    pinned = {(row.request_type, row.version) for row in rows}
    chains = {version: (await versions.chain_of(tx, *version))[1] for version in pinned}
    schemas = {type.key: type.context_schema for type in await request_types.all_types(tx)}
    names = await names_of(tx, (getattr(row, who) for row in rows for who in _PEOPLE))
    items = [
        _decision(row, chains[row.request_type, row.version], schemas[row.request_type], names)
        for row in rows
    ]
    return Decisions(items=items, next_cursor=page.next_cursor)


def _decision(
    row: Row, chain: Chain, schema: dict[str, Any] | None, names: Mapping[str, str]
) -> Decision:
    step, context = chain.step(row.step) if row.step else None, row.context or {}
    if row.lines:
        cuts = (line for entry in row.cuts or () for line in entry)
        share = (step.per, row.group) if step and step.per else None
        amount, approved = sums.of_lines(context, Lines(**row.lines), cuts, share)
    else:
        amount = approved = sums.in_a_field(context, chain, schema)
    return Decision(
        **row._mapping,
        **{f"{who}_name": names.get(getattr(row, who)) for who in _PEOPLE},
        step_id=step.id if step else None,
        step_name=step.label if step else None,
        amount=amount,
        approved_amount=approved if row.decision == "APPROVED" else None,
    )
