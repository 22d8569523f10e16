"""Making a `Change` of many instances at once, from one reading of the directory."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from uuid import UUID

import sqlalchemy as sa

from ntf.approvals.rules.change import Change
from ntf.approvals.rules.facts import Facts
from ntf.approvals.writing import store
from ntf.approvals.writing.lookups import Scope, load_facts
from ntf.db import Tx
from ntf.db.engine import STATE_FORMAT
from ntf.db.plans import plan_afresh

# With coalesce(format, 1), row-level security would come first, and raise for a later format.
_SELECT = f"""
    SELECT i.state::text, {store.TAKEN_OVER} AS taken_over, (
            SELECT chain::text FROM ntf.chains
            WHERE request_type = i.request_type AND version = i.version)
    FROM unnest(CAST(:ids AS uuid[])) AS wanted (id),
    LATERAL (
        SELECT * FROM ntf.instances
        WHERE id = wanted.id AND (format IS NULL OR format <= {STATE_FORMAT})
        OFFSET 0 {{locking}}) i,
    LATERAL (SELECT * FROM ntf.request_types WHERE key = i.request_type OFFSET 0) t
"""
_READ = sa.text(_SELECT.format(locking=""))
# Whoever holds many instances and waits for one more can deadlock with a command.
_LOCK = sa.text(_SELECT.format(locking="FOR UPDATE SKIP LOCKED"))


async def load_changes(tx: Tx, ids: Sequence[UUID], *, lock: bool = False) -> AsyncIterator[Change]:
    """As `load_without_facts`, and with the facts that their own chains need."""
    if not (changes := await load_without_facts(tx, ids, lock=lock)):
        return
    scope = Scope()
    for change in changes:
        scope.add_instance(change.instance, change.chain)
    facts = await load_facts(replace(tx, now=changes[0].now), scope)
    for change in changes:
        change.facts = facts
        yield change
        await asyncio.sleep(0)  # Approvals share this event loop.


async def load_without_facts(tx: Tx, ids: Sequence[UUID], *, lock: bool = False) -> list[Change]:
    """Leaves out what a later release saved, and with `lock` what someone else holds.

    A change may be saved only if it was loaded with `lock`.
    """
    if not ids:
        return []
    await plan_afresh(tx)
    rows = await tx.all(_LOCK if lock else _READ, {"ids": list(ids)})
    if lock:
        tx = await store.count_as_command(tx)
    loaded = [(row, store.STATE.validate_json(row.state)) for row in rows]
    types = await store.registrations(tx, {instance.request_type for _, instance in loaded})
    return [
        Change(
            instance,
            store.parse_chain(row.chain),
            replace(types[instance.request_type], taken_over=row.taken_over),
            Facts(tx.settings, ()),
            tx.now,
        )
        for row, instance in loaded
    ]
