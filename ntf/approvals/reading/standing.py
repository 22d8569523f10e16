"""Where tasks stand: how many wait, who else can act on them, and what became of them."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel

from ntf.access.permissions import Caller
from ntf.approvals.reading.visibility import MAY_READ, STANDS_IN, WITH_VISIBILITY, viewer
from ntf.approvals.rules.change import Change, Registration
from ntf.approvals.rules.facts import MAX_HOPS
from ntf.approvals.writing import store
from ntf.approvals.writing.lookups import Scope, load_facts
from ntf.db import Tx
from ntf.db.plans import plan_afresh
from ntf_client.payloads import Status

_WAITING = sa.text(f"{WITH_VISIBILITY} SELECT count(*) FROM actionable")

_OWN_WAITING = sa.text("""
    SELECT p.id, (SELECT count(*) FROM ntf.tasks WHERE assignee = p.id AND closed_at IS NULL),
        EXISTS (
            SELECT FROM ntf.delegations
            WHERE delegate = p.id AND revoked_at IS NULL AND starts_at <= :now AND :now < ends_at)
    FROM unnest(CAST(:people AS text[])) p (id)
""")

_DELEGATED = sa.text("""
    SELECT i.state::text, (
        SELECT chain::text FROM ntf.chains
        WHERE request_type = i.request_type AND version = i.version)
    FROM ntf.instances i WHERE i.id = ANY(:ids) AND EXISTS (
        SELECT FROM ntf.tasks t JOIN ntf.delegations d ON d.delegator = t.assignee
        WHERE t.instance_id = i.id AND t.closed_at IS NULL
          AND d.revoked_at IS NULL AND d.starts_at <= :now AND :now < d.ends_at OFFSET 0)
""")

# Of a task `t` and its instance `i`. A delegation that was edited since leaves only its notice.
_ONCE_DELEGATED = f"""(
    :me IN (
        WITH RECURSIVE passed (person, hops) AS (
            SELECT t.assignee, 0
            UNION SELECT d.delegate, p.hops + 1
            FROM passed p JOIN ntf.delegations d ON d.delegator = p.person
            WHERE p.hops < {MAX_HOPS} AND coalesce(i.request_type = ANY(d.request_types), true)
              AND greatest(d.starts_at, t.created_at)
                  < least(d.ends_at, d.revoked_at, t.closed_at, :now)
        ) SELECT person FROM passed)
    OR EXISTS (SELECT FROM ntf.notices WHERE id > t.id AND task_id = t.id AND recipient = :me)
)"""

_OUTCOMES = sa.text(f"""
    {WITH_VISIBILITY}, found AS MATERIALIZED (
        SELECT t.id, {MAY_READ} AS readable
        FROM ntf.tasks t, LATERAL (SELECT * FROM ntf.instances WHERE id = t.instance_id OFFSET 0) i
        WHERE t.id = ANY(:ids)
    )
    SELECT t.id, t.instance_id, t.assignee, t.closed_at, t.closed_by, t.closed_reason,
        i.request_type, i.subject, i.title, i.requester, i.status, f.readable,
        (SELECT label FROM ntf.request_types WHERE key = i.request_type),
        nullif(CAST(i.state ->> 'revision' AS integer), t.revision) AS newer_revision,
        ARRAY(
            SELECT DISTINCT assignee FROM ntf.tasks
            WHERE instance_id = i.id AND closed_at IS NULL ORDER BY assignee) AS holders,
        CASE WHEN i.status IN ('RUNNING', 'BLOCKED') THEN (
            SELECT id FROM ntf.tasks t WHERE instance_id = i.id AND closed_at IS NULL
              AND (assignee = :me OR EXISTS (SELECT FROM reach r WHERE {STANDS_IN} OFFSET 0))
            ORDER BY id = f.id DESC LIMIT 1)
        END AS to_decide
    FROM found f JOIN ntf.tasks t ON t.id = f.id,
    LATERAL (SELECT * FROM ntf.instances WHERE id = t.instance_id OFFSET 0) i
    WHERE CASE WHEN f.readable THEN true ELSE {_ONCE_DELEGATED} END
""")


class TaskOutcome(BaseModel):
    """What became of a task, and where its request stands. It holds none of the context."""

    id: UUID
    instance_id: UUID
    request_type: str
    subject: str
    label: str
    title: str | None
    requester: str
    assignee: str
    closed_at: datetime | None
    closed_by: str | None
    closed_reason: str | None
    status: Status  # of the request
    newer_revision: int | None
    holders: list[str]  # of the request's open tasks
    to_decide: UUID | None  # one of those that the caller can act on, this one if they can
    readable: bool

    @property
    def can_act(self) -> bool:
        return self.to_decide == self.id

    @property
    def people(self) -> list[str | None]:
        return [self.requester, self.assignee, self.closed_by, *self.holders]


async def count_waiting(tx: Tx, caller: Caller) -> int:
    await plan_afresh(tx)
    return int(await tx.scalar(_WAITING, viewer(tx, caller)))


async def counts_waiting(tx: Tx, people: Collection[str]) -> dict[str, int]:
    """`count_waiting` for each of many. Only a delegate costs a statement of their own."""
    rows = await tx.all(_OWN_WAITING, {"people": list(people), "now": tx.now})
    return {
        person: await count_waiting(tx, Caller(tx.tenant, person)) if stands_in else own
        for person, own, stands_in in rows
    }


async def outcomes_of(
    tx: Tx, caller: Caller, task_ids: Collection[UUID]
) -> dict[UUID, TaskOutcome]:
    """For those who may read the request, and for a former delegate, who no longer may."""
    await plan_afresh(tx)
    rows = await tx.all(_OUTCOMES, viewer(tx, caller) | {"ids": list(task_ids)})
    return {row.id: TaskOutcome.model_validate(row._mapping) for row in rows}


async def delegates_of(tx: Tx, instance_ids: Collection[UUID]) -> dict[UUID, list[str]]:
    """By open task, who can act on it beside its assignee. The caller has read these instances."""
    rows = await tx.all(_DELEGATED, {"ids": list(instance_ids), "now": tx.now})
    if not rows:
        return {}
    loaded = [(store.STATE.validate_json(row.state), store.parse_chain(row.chain)) for row in rows]
    scope = Scope()
    for instance, chain in loaded:
        scope.add_instance(instance, chain)
    facts = await load_facts(tx, scope)
    found = {}
    for instance, chain in loaded:
        change = Change(instance, chain, Registration(""), facts, tx.now)
        for task in instance.tasks:
            found[task.id] = [p for p in change.able(task) if p != task.assignee]
    return found
