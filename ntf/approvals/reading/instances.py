"""Reading instances."""

import heapq
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from pydantic import Field

from ntf.access.permissions import Caller
from ntf.approvals.cancel_windows import CancelWindow
from ntf.approvals.conversation.questions import WORDS
from ntf.approvals.models import HandlerView, InstanceView, TimelineEntry
from ntf.approvals.reading.search import CANDIDATES, Search, Words
from ntf.approvals.reading.visibility import (
    MAY_READ,
    OVERSEEN,
    SEES_PRIVATE,
    WAYS_TO_READ,
    WITH_VISIBILITY,
    viewer,
)
from ntf.approvals.rules.commands.requests import cancellable_until
from ntf.approvals.rules.state import Instance, Kind
from ntf.approvals.writing.store import STATE, parse_chain
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.db.plans import plan_afresh
from ntf.errors import NotFound
from ntf.paging import Page, Paging
from ntf.values import Instant, Key, PersonId, Subject
from ntf_client.payloads import Status

_SELECT = f"""
    SELECT i.state::text,
        (SELECT chain::text FROM ntf.chains
         WHERE request_type = i.request_type AND version = i.version),
        (SELECT label FROM ntf.request_types WHERE key = i.request_type),
        (SELECT cancel_window FROM ntf.request_types WHERE key = i.request_type),
        (SELECT json_agg(t ORDER BY t.id) FROM ntf.tasks t WHERE instance_id = i.id) AS tasks,
        (SELECT json_agg(q ORDER BY q.id)
         FROM (SELECT q.*, {WORDS} FROM ntf.questions q WHERE instance_id = i.id) q) AS questions,
        (SELECT json_agg(c ORDER BY c.at) FROM ntf.comments c WHERE instance_id = i.id
         AND (NOT private OR {SEES_PRIVATE})) AS comments,
        (SELECT json_agg(e ORDER BY e.seq) FROM ntf.timeline e WHERE instance_id = i.id) AS timeline
    FROM ntf.instances i
"""
_BY_ID = sa.text(f"{_SELECT} WHERE i.id = :id")
_BY_ID_IF_READABLE = sa.text(f"{WITH_VISIBILITY} {_SELECT} WHERE i.id = :id AND {MAY_READ}")

_FILTERS = {
    "request_type": "i.request_type = :request_type",
    "subject": "i.subject = :subject",
    "requester": "i.requester = :requester",
    "status": "i.status = :status",
    "open": "(i.closed_at IS NULL) = :open",
    "stuck": "i.stuck = :stuck",
    "needs_attention": """(i.stuck OR i.handler_failed OR i.handler_held IS TRUE
        OR i.status = 'BLOCKED') = :needs_attention""",
    "mine": "(i.requester = :me OR i.initiator = :me AND i.initiator <> i.requester) = :mine",
    "created_after": "i.created_at >= :created_after",
    "created_before": "i.created_at < :created_before",
    "cursor": "i.id < :cursor",
}


class InstanceFilter(Paging):
    q: Words | None = None
    request_type: Key | None = None
    subject: Subject | None = None
    requester: PersonId | None = None
    status: Status | None = None
    open: bool | None = None
    stuck: bool | None = None
    needs_attention: bool | None = Field(
        default=None,
        description="Blocked, stuck, or with a failed, late or held handler.",
    )
    mine: bool | None = Field(default=None, description="Requested or initiated by the caller.")
    created_after: Instant | None = None
    created_before: Instant | None = None


async def get_instance(tx: Tx, caller: Caller, instance_id: UUID) -> InstanceView:
    row = await tx.first(_BY_ID_IF_READABLE, viewer(tx, caller) | {"id": instance_id})
    if row is None:
        raise NotFound("There is no such request.")
    return _view(tx, row)


async def view_instance(tx: Tx, instance_id: UUID, person: str | None = None) -> InstanceView:
    """For a caller who has just been allowed to act on it."""
    return _view(tx, await tx.one(_BY_ID, {"id": instance_id, "me": person or ""}))


async def list_instances(tx: Tx, caller: Caller, filters: InstanceFilter) -> Page[InstanceView]:
    """Newest first."""
    given: dict[str, Any] = dict(filters) | {"cursor": filters.cursor_id()}
    used = {name: given[name] for name in _FILTERS if given[name] is not None}
    parameters = viewer(tx, caller) | used | {"limit": filters.limit + 1}
    await plan_afresh(tx)
    search = await Search.of(tx, filters.q)
    where = " AND ".join([*(_FILTERS[name] for name in used), search.matches])
    if await search.is_rare(tx):
        where = f"i.id = ANY(ARRAY({CANDIDATES})) AND {where}"
    elif filters.q and not (parameters["reads_all"] or filters.mine):
        parameters["overseen"] = await tx.scalars(sa.text(OVERSEEN), parameters)
        where = f"i.id = ANY(ARRAY({_readable(where, paged='cursor' in used)}))"
    query = sa.text(f"""
        {WITH_VISIBILITY} {_SELECT} WHERE {where} AND {MAY_READ} ORDER BY i.id DESC LIMIT :limit
    """)
    rows = await tx.all(query, parameters | search.parameters)
    return filters.page([_view(tx, row) for row in rows], lambda instance: instance.id)


def _readable(where: str, *, paged: bool) -> str:
    """A page of matches for each way to read, so that nobody else's requests are looked through."""
    return " UNION ALL ".join(
        f"""(SELECT way.id FROM ({way}) way,
            LATERAL (SELECT * FROM ntf.instances WHERE id = way.id OFFSET 0) i
            WHERE {"way.id < :cursor" if paged else "true"} AND {where}
            ORDER BY way.id DESC LIMIT :limit)"""
        for way in WAYS_TO_READ
    )


def _view(tx: Tx, row: Row) -> InstanceView:
    instance, chain = STATE.validate_json(row.state), parse_chain(row.chain)
    for one in (*(row.tasks or ()), *row.timeline):
        if one["step"] and not one["step_id"]:  # The first release stored only the number.
            one["step_id"] = chain.step(one["step"]).id
    window = None if row.cancel_window is None else CancelWindow(**row.cancel_window)
    shared = {
        "request_type": instance.request_type,
        "label": row.label,
        "subject": instance.subject,
        "title": instance.title,
        "requester": instance.requester,
    }
    return InstanceView.model_validate(
        vars(instance)
        | shared
        | {
            "current_step": instance.step,
            "open_steps": sorted({at.step for at in instance.open_steps}),
            "blocked_reason": instance.blocked_reason,
            "blocked_steps": [
                vars(at)
                | {"step_id": chain.step(at.step).id, "step_name": chain.step(at.step).label}
                | {"reason": at.blocked_reason}
                for at in instance.open_steps
                if at.blocked_reason
            ],
            "approved_amount": instance.approved_amount,
            "stuck": instance.stuck,
            "cancellable_until": cancellable_until(instance, window, tx.settings.zone),
            "tasks": [task | shared for task in row.tasks or ()],
            "questions": [question | shared for question in row.questions or ()],
            "timeline": _timeline(row),
            "handler": _handler(instance),
        }
    )


def _timeline(row: Row) -> list[TimelineEntry]:
    """The stored entries in their order, with the comments between them."""
    blank = dict.fromkeys(["step", "acting_for", "person", "reason", "context"])
    blank |= {"kind": Kind.COMMENTED, "via": [], "auto": False}
    said = (blank | comment | {"comment_id": comment["id"]} for comment in row.comments or ())
    parts = (map(TimelineEntry.model_validate, rows) for rows in (row.timeline, said))
    return list(heapq.merge(*parts, key=lambda entry: entry.at))


def _handler(instance: Instance) -> HandlerView:
    if instance.withheld and instance.may_call_back:
        owed = instance.callbacks[0].handler if instance.callbacks else None
        return HandlerView(status="HELD" if instance.held else "DISMISSED", name=owed)
    if not instance.callbacks:
        return HandlerView(status="DONE" if instance.callbacks_made else "NONE")
    callback = instance.callbacks[0]
    return HandlerView(
        status="FAILED" if callback.failed else "LATE" if callback.error else "WAITING",
        name=callback.handler,
        since=callback.since,
        error=callback.error,
    )
