"""What the outbox and the scheduled repair do for approvals."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from itertools import pairwise
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from ntf.access.permissions import Caller
from ntf.approvals.commands import Start
from ntf.approvals.delegations import revoke_those_of_leavers
from ntf.approvals.rules import steps
from ntf.approvals.rules.change import Change, Registration
from ntf.approvals.setup.raising import check_may_raise
from ntf.approvals.tables import delegations, instances
from ntf.approvals.writing import signals, store
from ntf.approvals.writing.engine import Engine
from ntf.approvals.writing.lookups import Scope, load_facts
from ntf.approvals.writing.signals import REFRESH
from ntf.db import Tx
from ntf.errors import NtfError
from ntf.outbox.entries import Entry, emit, enqueue
from ntf.outbox.tables import outbox
from ntf.runtime import Runtime
from ntf.temporal import reaching_temporal
from ntf_client.calls import Address
from ntf_client.payloads import TENANT

SUBMITTED = "approval"

# Someone who holds a role could be found by anybody's step.
_ANY_HOLDS_A_ROLE = sa.text(
    "SELECT EXISTS (SELECT FROM ntf.grants WHERE person_id = ANY(CAST(:people AS text[])))"
)
_WAITING = """
    SELECT i.id, i.state::text, (
        SELECT chain::text FROM ntf.chains
        WHERE request_type = i.request_type AND version = i.version)
    FROM ntf.instances i
    WHERE i.needs_workflow AND i.status IN ('RUNNING', 'BLOCKED') AND i.id > :after AND {narrowed}
    ORDER BY i.id LIMIT 200
"""
_ALL_WAITING = sa.text(_WAITING.format(narrowed="true"))
_WAITING_ON = sa.text(
    """
    WITH RECURSIVE below (id) AS (
        SELECT unnest(CAST(:people AS text[]))
        UNION SELECT p.id FROM below JOIN ntf.people p ON p.manager_id = below.id
    )"""
    + _WAITING.format(
        # A step that is blocked by too many approvers lists none of them.
        narrowed="""(i.status = 'BLOCKED' OR i.concerns && CAST(:people AS text[])
            OR i.requester IN (SELECT id FROM below))"""
    )
)
_HELD_BY_DELEGATORS = sa.text("""
    WITH RECURSIVE holders (id) AS (
        SELECT CAST(:delegator AS text)
        UNION SELECT d.delegator FROM holders JOIN ntf.delegations d ON d.delegate = holders.id
        WHERE d.revoked_at IS NULL AND d.starts_at <= :now AND :now < d.ends_at
    )
    SELECT i.id, i.state::text, t.label, (
        SELECT chain::text FROM ntf.chains
        WHERE request_type = i.request_type AND version = i.version)
    FROM ntf.instances i JOIN ntf.request_types t ON t.key = i.request_type
    WHERE i.id = ANY(ARRAY(
        SELECT instance_id FROM ntf.tasks
        WHERE closed_at IS NULL AND assignee = ANY(ARRAY(SELECT id FROM holders))))
""")


async def start_submitted(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    """Starts what producers submitted in their own transactions, and keeps each outcome."""
    outcomes = [{"entry": entry.id, "outcome": await _start(tx, entry)} for entry in entries]
    await tx.execute(outbox.update().where(outbox.c.id == sa.bindparam("entry")), outcomes)


async def _start(tx: Tx, entry: Entry) -> dict[str, Any]:
    try:
        start = Start.parse(entry.body)
        await check_may_raise(tx, Caller(tx.tenant, service=entry.service), start.request_type)
    except NtfError as error:
        return {"code": error.code, "detail": error.message}
    engine = Engine(tx, start.request_type, start.subject)
    outcome = await engine.start(start, str(entry.id))
    if outcome.refusal:
        return {key: outcome.refusal[key] for key in ("code", "detail")}
    assert outcome.change
    if outcome.created:
        signal = signals.Signal.after(engine.address, outcome.change)
        await enqueue(tx, signals.OUTBOX_KIND, signal.as_json())
    return {"instance_id": outcome.change.instance.id, "status": outcome.change.instance.status}


async def follow_directory(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    """Tries the rules on each instance that a change could touch, and wakes only those it moves."""
    async with runtime.db.tenant(tx.tenant) as barrier:
        await store.wait_for_commands(barrier)
    await revoke_those_of_leavers(tx)

    named = [entry.body["people"] for entry in entries]
    people = {"people": [person for some in named for person in some or ()]}
    everything = None in named or await tx.scalar(_ANY_HOLDS_A_ROLE, people)
    after = UUID(int=0)
    while rows := await tx.all(
        _ALL_WAITING if everything else _WAITING_ON, people | {"after": after}
    ):
        moved = []
        async for change in _unsaved_changes(tx, rows):
            before = store.STATE.dump_json(change.instance)
            steps.reroute(change)
            if store.STATE.dump_json(change.instance) != before:
                instance = change.instance
                moved.append({"request_type": instance.request_type, "subject": instance.subject})
        await enqueue(tx, REFRESH, *moved)
        after = rows[-1].id


async def announce_delegations(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    """Tells a delegate that a delegation has begun, and of each waiting task that it brings."""
    begun = await tx.all(
        delegations.update()
        .where(delegations.c.id.in_([UUID(entry.body["id"]) for entry in entries]))
        .where(delegations.c.announced_at.is_(None), delegations.c.revoked_at.is_(None))
        .where(delegations.c.starts_at <= tx.now, delegations.c.ends_at > tx.now)
        .values(announced_at=tx.now)
        .returning(delegations)
    )
    for delegation in begun:
        told = ("delegator", "delegate", "starts_on", "ends_on", "request_types")
        data = {name: getattr(delegation, name) for name in told}
        await emit(tx, "ntf.delegation.started", {"delegation_id": delegation.id, **data})
        rows = await tx.all(_HELD_BY_DELEGATORS, {"delegator": delegation.delegator, "now": tx.now})
        async for change in _unsaved_changes(tx, rows):
            _announce_handover(change, delegation.delegator, delegation.delegate)
            for event, about in change.events:
                await emit(tx, event, about)


def _announce_handover(change: Change, delegator: str, delegate: str) -> None:
    for task in change.instance.tasks:
        reached = [
            person
            for person, via in change.who_can_act(task.assignee).items()
            if (delegator, delegate) in pairwise([task.assignee, *via, person])
        ]
        if reached:
            change.announce("ntf.task.delegated", task, reached)


async def _unsaved_changes(tx: Tx, rows: Sequence[Any]) -> AsyncIterator[Change]:
    """Changes that are never saved, so they need no lock."""
    loaded = [
        (row, store.STATE.validate_json(row.state), store.parse_chain(row.chain)) for row in rows
    ]
    scope = Scope()
    for _, instance, chain in loaded:
        scope.add_instance(instance, chain)
    facts = await load_facts(tx, scope)
    for row, instance, chain in loaded:
        yield Change(instance, chain, Registration(getattr(row, "label", "")), facts, tx.now)
        await asyncio.sleep(0)  # approvals share this event loop


async def repair(runtime: Runtime, tenant: str) -> int:
    """Starts a workflow for every open instance and undelivered callback that has none."""
    async with runtime.db.tenant(tenant) as tx:
        unfinished = sa.select(instances.c.request_type, instances.c.subject)
        rows = await tx.all(unfinished.where(instances.c.needs_workflow))
    if not rows:
        return 0
    running = f"{TENANT.name} = '{tenant}' AND ExecutionStatus = 'Running'"
    with reaching_temporal():
        alive = {found.id async for found in runtime.temporal.list_workflows(running)}
    addresses = [Address(tenant, *row) for row in rows]
    return await signals.revive(
        runtime.temporal, [address for address in addresses if address.workflow_id not in alive]
    )
