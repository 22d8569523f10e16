"""Loading and saving an instance, under its lock."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter
from pydantic_core import from_json, to_json
from sqlalchemy.dialects.postgresql import insert

from ntf.approvals.cancel_windows import CancelWindow
from ntf.approvals.chains import DEFAULT_CHAIN, Chain, Lines
from ntf.approvals.rules.change import Change, Registration
from ntf.approvals.rules.commands import keeping
from ntf.approvals.rules.handlers import callbacks
from ntf.approvals.rules.state import Entry, Instance, ReadsAs
from ntf.approvals.tables import questions, readers
from ntf.approvals.writing.formats import STATE as STATE
from ntf.approvals.writing.signals import OUTBOX_KIND, RELAY_AFTER, Signal
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.ids import new_id
from ntf.outbox.entries import EVENT

# Of the versions whose day has come, the one whose day came last.
IN_FORCE = """
    SELECT version FROM ntf.chains
    WHERE request_type = :request_type AND effective_on <= :today
    ORDER BY effective_on DESC, published_at DESC, version DESC LIMIT 1
"""

# Of an instance `i` and its type `t`. The first release did not store who started an instance.
TAKEN_OVER = "(t.owner IS NOT NULL AND coalesce(i.by_person, i.created_at < t.owned_since, false))"

# A statement of its own, so that the next one sees what the last holder saved. The advisory lock
# orders starts, which have no row yet. A process that freezes loses its locks to the timeout.
_LOCK = sa.text("""
    SELECT set_config('idle_in_transaction_session_timeout', '5s', true),
        pg_advisory_xact_lock(hashtextextended(:workflow, 1)), (
            SELECT id FROM ntf.instances
            WHERE request_type = :request_type AND subject = :subject FOR UPDATE)
""")
_ROUTING = "hashtextextended(current_setting('ntf.tenant') || '/routing', 0)"
# Let go within the statement, so that commands never wait for this process.
_WAIT_FOR_COMMANDS = sa.text(f"SELECT pg_advisory_lock({_ROUTING}), pg_advisory_unlock({_ROUTING})")
_AS_COMMAND = sa.text(f"""
    SELECT set_config('idle_in_transaction_session_timeout', '5s', true),
        pg_advisory_xact_lock_shared({_ROUTING}), clock_timestamp() AS now
""")

_REGISTRATION = (
    "t.label, t.context_schema, t.handler_task_queue, t.handlers, t.cancel_window, t.lines"
)
_REGISTRATIONS = sa.text(f"""
    SELECT t.key, {_REGISTRATION}, false AS taken_over
    FROM ntf.request_types t WHERE t.key = ANY(CAST(:keys AS text[]))
""")
_SELECT = f"""
    WITH instance AS MATERIALIZED (
        SELECT id, version, state, by_person, created_at, format FROM ntf.instances
        WHERE request_type = :request_type AND subject = :subject {{locking}}
    )
    SELECT {{guard}}, {_REGISTRATION}, t.retired_at, {TAKEN_OVER} AS taken_over,
        i.state::text, v.version, v.chain::text, c.digest, c.refusal, clock_timestamp() AS now
    FROM ntf.request_types t
    LEFT JOIN instance i ON true
    LEFT JOIN ntf.chains v
        ON v.request_type = t.key AND v.version = coalesce(i.version, ({IN_FORCE}))
    LEFT JOIN LATERAL (
        SELECT digest, refusal FROM ntf.commands
        WHERE instance_id = i.id AND id = :command_id OFFSET 0
    ) c ON true
    WHERE t.key = :request_type
"""
# The shared lock is the other half of `wait_for_commands`.
_LOAD = sa.text(
    _SELECT.format(locking="FOR UPDATE", guard=f"pg_advisory_xact_lock_shared({_ROUTING})")
)
_READ = sa.text(_SELECT.format(locking="", guard="ntf.require_format(i.format)"))

_COPIES = (
    "state",
    "status",
    "stuck",
    "handler_failed",
    "needs_workflow",
    "title",
    "version",
    "barred",
    "barred_by_step",
    "concerns",
    "handler_held",
    "closed_at",
    "format",
)
_TASK_CHANGES = (
    *("status", "due_at", "closed_at", "closed_by", "closed_reason", "decision"),
    *("step", "step_id", "step_name"),  # which a move renumbers
    "waiting_for",
)
_PAST = sa.text("""
    SELECT json_agg(e ORDER BY seq)::text FROM ntf.timeline e
    WHERE instance_id = :id AND kind = ANY(CAST(:kinds AS text[]))
""")
_ENTRIES = TypeAdapter(list[Entry])
_NAME_STEPS = sa.text("""
    WITH tasks AS (
        UPDATE ntf.tasks SET step_id = (CAST(:ids AS text[]))[step]
        WHERE instance_id = :id AND step_id IS NULL
    )
    UPDATE ntf.timeline SET step_id = (CAST(:ids AS text[]))[step]
    WHERE instance_id = :id AND step_id IS NULL AND step IS NOT NULL
""")


def _overwrite(*columns: str) -> str:
    return ", ".join(f"{column} = EXCLUDED.{column}" for column in columns)


_SAVE = sa.text(f"""
    WITH change AS MATERIALIZED (SELECT CAST(:change AS jsonb) AS rows),
    instance AS (
        INSERT INTO ntf.instances
        SELECT r.* FROM change, jsonb_populate_record(NULL::ntf.instances, rows -> 'instance') r
        ON CONFLICT (tenant, id) DO UPDATE SET {_overwrite(*_COPIES)}
    ),
    tasks AS (
        INSERT INTO ntf.tasks
        SELECT r.* FROM change, jsonb_populate_recordset(NULL::ntf.tasks, rows -> 'tasks') r
        ON CONFLICT (tenant, id) DO UPDATE SET {_overwrite(*_TASK_CHANGES)}
    ),
    timeline AS (
        INSERT INTO ntf.timeline
        SELECT r.* FROM change, jsonb_populate_recordset(NULL::ntf.timeline, rows -> 'timeline') r
    ),
    commands AS (
        INSERT INTO ntf.commands
        SELECT r.* FROM change, jsonb_populate_recordset(NULL::ntf.commands, rows -> 'commands') r
    )
    INSERT INTO ntf.outbox (id, kind, body, available_at)
    SELECT r.id, r.kind, r.body, coalesce(r.available_at, now())
    FROM change, jsonb_populate_recordset(NULL::ntf.outbox, rows -> 'outbox') r
""")
_SAVE_QUESTIONS = insert(questions).on_conflict_do_update(
    questions.primary_key,
    set_={name: insert(questions).excluded[name] for name in ("status", "closed_at")},
)


@dataclass(frozen=True)
class Receipt:
    """A command's outcome, kept under its id."""

    id: str
    digest: str
    refusal: dict[str, Any] | None = None
    unkeyed: bool = False  # NTF chose the id, so no caller can repeat it.


@dataclass(frozen=True)
class Loaded:
    """Without an instance, `version` and `chain` are those that a new one would pin."""

    registration: Registration
    retired: bool
    version: int
    chain: Chain
    instance: Instance | None
    receipt: Receipt | None
    now: datetime  # read once the lock was held


@lru_cache(maxsize=1024)
def parse_chain(text: str | None) -> Chain:
    return Chain.from_stored(from_json(text)) if text else DEFAULT_CHAIN


def _registration(row: Row) -> Registration:
    """From a row with a request type's columns and `taken_over`."""
    return Registration(
        row.label,
        row.context_schema,
        row.handler_task_queue,
        tuple(row.handlers),
        row.taken_over,
        None if row.cancel_window is None else CancelWindow(**row.cancel_window),
        row.lines and Lines(**row.lines),
    )


async def load(
    tx: Tx, request_type: str, subject: str, command_id: str | None = None, *, lock: bool = True
) -> Loaded | None:
    """None means that the request type is not registered."""
    today = tx.now.astimezone(tx.settings.zone).date()
    key = {"request_type": request_type, "subject": subject}
    if lock:
        await tx.execute(_LOCK, key | {"workflow": f"{tx.tenant}/{request_type}/{subject}"})
    row = await tx.first(_LOAD if lock else _READ, key | {"command_id": command_id, "today": today})
    if row is None:
        return None
    return Loaded(
        _registration(row),
        row.retired_at is not None,
        row.version or 0,
        parse_chain(row.chain),
        STATE.validate_json(row.state) if row.state else None,
        Receipt(command_id, row.digest, row.refusal) if command_id and row.digest else None,
        tx.after_waiting(row.now).now,
    )


async def registrations(tx: Tx, keys: Collection[str]) -> dict[str, Registration]:
    """By request type. `taken_over` depends on the instance, so it is for the caller to set."""
    return {row.key: _registration(row) for row in await tx.all(_REGISTRATIONS, {"keys": [*keys]})}


async def past_of(tx: Tx, instance: Instance) -> list[Entry]:
    """The entries that say which approvals can be kept."""
    kinds = list(keeping.EVIDENCE)
    return _ENTRIES.validate_json(await tx.scalar(_PAST, {"id": instance.id, "kinds": kinds}))


async def name_steps(tx: Tx, instance: Instance, chain: Chain) -> None:
    """The first release stored only steps' numbers, which lose their meaning in a move."""
    await tx.execute(_NAME_STEPS, {"id": instance.id, "ids": [step.id for step in chain.flat]})


async def wait_for_commands(tx: Tx) -> None:
    """Returns once every command that may have read the directory before now has been saved."""
    await tx.execute(_WAIT_FOR_COMMANDS)


async def count_as_command(tx: Tx) -> Tx:
    """What `load` does after locking, for whoever has locked instances in another way."""
    return tx.after_waiting((await tx.one(_AS_COMMAND)).now)


async def save(
    tx: Tx,
    change: Change,
    receipt: Receipt | None = None,
    signal: Signal | None = None,
    *,
    by_person: bool = False,
) -> None:
    """`by_person` is kept from the first save."""
    change.announce_resolved()
    instance = change.instance
    owned = {"tenant": tx.tenant, "instance_id": instance.id}
    outbox: list[dict[str, Any]] = [
        {"id": new_id(), "kind": EVENT, "body": {"type": event, "data": data}}
        for event, data in change.events
    ]
    if signal:
        entry = {"id": signal.entry_id, "kind": OUTBOX_KIND, "body": signal.as_json()}
        outbox.append(entry | {"available_at": change.now + RELAY_AFTER})
    rows = {
        "instance": {
            "tenant": tx.tenant,
            "id": instance.id,
            "request_type": instance.request_type,
            "subject": instance.subject,
            "state": STATE.dump_python(instance),
            "requester": instance.requester,
            "initiator": instance.initiator,
            "title": instance.title,
            "version": instance.version,
            "status": instance.status,
            "stuck": instance.stuck,
            "handler_failed": instance.handler_failed,
            "handler_held": instance.held,
            "by_person": by_person,
            "needs_workflow": callbacks.needs_workflow(instance),
            **_barred(change),
            "concerns": instance.people,
            "created_at": instance.created_at,
            "closed_at": instance.closed_at,
            "format": instance.format,
        },
        "tasks": [owned | vars(task) for task in change.changed_tasks.values()],
        "timeline": [owned | vars(entry) for entry in change.entries],
        "commands": [owned | vars(receipt)] if receipt else [],
        "outbox": outbox,
    }
    await tx.execute(_SAVE, {"change": to_json(rows).decode()})
    if asked := [owned | vars(question) for question in change.changed_questions.values()]:
        await tx.execute(_SAVE_QUESTIONS, asked)
    if admitted := [owned | {"person_id": who, "reason": why} for who, why in change.new_readers]:
        await tx.execute(insert(readers).values(admitted).on_conflict_do_nothing())
    for person in change.former_watchers:
        theirs = (readers.c.instance_id == instance.id) & (readers.c.person_id == person)
        watching = readers.c.reason.in_([ReadsAs.WATCHER, ReadsAs.TOLD])
        await tx.execute(readers.delete().where(theirs & watching))


def _barred(change: Change) -> dict[str, Any]:
    """For the inbox query: who may stand in at no open step, and who at only some may not."""
    by_step = [(at, change.barred(at)) for at in change.instance.open_steps]
    everywhere = set.intersection(*(barred for _, barred in by_step)) if by_step else set()
    besides = [
        {"step": at.step, "key": at.group_key, "barred": barred - everywhere}
        for at, barred in by_step
        if barred - everywhere
    ]
    return {"barred": everywhere, "barred_by_step": besides or None}
