"""Reading tasks."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Literal
from uuid import UUID

import sqlalchemy as sa
from pydantic import Field

from ntf.access.permissions import Caller
from ntf.approvals.models import InboxTask
from ntf.approvals.reading.search import CANDIDATES, Search, Words
from ntf.approvals.reading.visibility import MAY_READ, STANDS_IN, WITH_VISIBILITY, viewer
from ntf.approvals.rules.state import approved_amount
from ntf.approvals.writing.store import parse_chain
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.db.plans import plan_afresh
from ntf.errors import NotFound
from ntf.paging import Page, Paging, bad_cursor
from ntf.values import Key, Name

_QUESTIONS = "FROM ntf.questions WHERE instance_id = t.instance_id AND task_id = t.id"
_ABOUT = f"""
    i.request_type, i.subject, i.title, i.requester, i.status AS instance_status,
    i.state -> 'context' AS context,
    i.state -> 'lines' AS lines, i.state -> 'approved_lines' AS approved_lines,
    ARRAY(SELECT DISTINCT person {_QUESTIONS} AND status = 'OPEN') AS asked,
    EXISTS (SELECT {_QUESTIONS} AND status = 'ANSWERED' OFFSET 0) AS answered,
    (SELECT label FROM ntf.request_types WHERE key = i.request_type),
    (SELECT chain::text FROM ntf.chains
     WHERE (t.step_id IS NULL OR i.state ->> 'extended' IS NOT NULL)
       AND request_type = i.request_type AND version = i.version)
"""
_INSTANCE = "LATERAL (SELECT * FROM ntf.instances WHERE id = t.instance_id OFFSET 0) i"

_BY_ID = sa.text(f"""
    {WITH_VISIBILITY} SELECT t.*, {_ABOUT},
        CASE WHEN t.assignee = :me AND t.closed_at IS NULL THEN ARRAY[]::text[]
        ELSE (SELECT path FROM reach r WHERE {STANDS_IN}) END AS path
    FROM ntf.tasks t, {_INSTANCE} WHERE t.id = :id AND {MAY_READ}
""")

# Where to look for decided tasks. Each of the first two has an index that is in the list's order.
_OF_THE_CALLER = (
    "SELECT * FROM ntf.tasks WHERE assignee = :me",
    "SELECT * FROM ntf.tasks WHERE closed_by = :me AND closed_by <> assignee",
)
_OF_CANDIDATES = (
    f"""SELECT t.* FROM ({CANDIDATES}) c,
        LATERAL (SELECT * FROM ntf.tasks WHERE instance_id = c.id OFFSET 0) t
    WHERE :me IN (t.assignee, t.closed_by)""",
)
_DECIDED_AT = sa.text("""
    SELECT closed_at FROM ntf.tasks
    WHERE id = :cursor AND decision IS NOT NULL AND :me IN (assignee, closed_by)
""")

_FILTERS = {
    "request_type": "i.request_type = :request_type",
    "team": """(
        (SELECT department FROM ntf.people WHERE id = i.requester) = :team
        OR i.requester IN (SELECT ntf.people_below(ARRAY[CAST(:team AS text)])))""",
    "awaits_answer": f"EXISTS (SELECT {_QUESTIONS} AND status = 'OPEN' OFFSET 0) = :awaits_answer",
    "opened_before": "t.created_at <= :opened_before",
}


class TaskFilter(Paging):
    state: Literal["open", "decided"] = Field(
        default="open", description="`decided`: by the caller, or by a delegate for them."
    )
    q: Words | None = None
    request_type: Key | None = None
    team: Name | None = Field(
        default=None, description="The requester's department, or a manager above the requester."
    )
    older_than_hours: float | None = Field(default=None, ge=0, le=1_000_000)
    awaits_answer: bool | None = Field(default=None, description="Has an open question.")


async def list_tasks(tx: Tx, caller: Caller, filters: TaskFilter) -> Page[InboxTask]:
    """What the caller can act on now, longest waiting first; or what is decided, latest first."""
    caller.require_person()
    hours = filters.older_than_hours
    given: dict[str, Any] = dict(filters) | {
        "opened_before": None if hours is None else tx.now - timedelta(hours=hours),
    }
    used = {name: given[name] for name in _FILTERS if given[name] is not None}
    await plan_afresh(tx)
    search = await Search.of(tx, filters.q)
    where = [*(_FILTERS[name] for name in used), search.matches]
    parameters = viewer(tx, caller) | used | search.parameters
    parameters |= {"cursor": filters.cursor_id(), "limit": filters.limit + 1}
    if filters.state == "open":
        rows = await _open(tx, where, parameters)
    else:
        sources = _OF_CANDIDATES if await search.is_rare(tx) else _OF_THE_CALLER
        rows = await _decided(tx, sources, where, parameters)
    return filters.page([_view(row) for row in rows], lambda task: task.id)


async def _open(tx: Tx, where: list[str], parameters: dict[str, Any]) -> Sequence[Row]:
    if parameters["cursor"]:
        where = [*where, "t.id > :cursor"]
    query = sa.text(f"""
        {WITH_VISIBILITY} SELECT t.*, {_ABOUT}
        FROM (SELECT * FROM actionable ORDER BY id) t, {_INSTANCE}
        WHERE {" AND ".join(where)} ORDER BY t.id LIMIT :limit
    """)
    return await tx.all(query, parameters)


async def _decided(
    tx: Tx, sources: Sequence[str], where: list[str], parameters: dict[str, Any]
) -> Sequence[Row]:
    if parameters["cursor"]:
        if (closed_at := await tx.scalar(_DECIDED_AT, parameters)) is None:
            raise bad_cursor()
        where = [*where, "(t.closed_at, t.id) < (:closed_at, :cursor)"]
        parameters = parameters | {"closed_at": closed_at}
    latest = "ORDER BY t.closed_at DESC, t.id DESC LIMIT :limit"
    pages = " UNION ALL ".join(
        f"""(SELECT t.* FROM ({source}) t, {_INSTANCE}
            WHERE t.decision IS NOT NULL AND {" AND ".join(where)} {latest})"""
        for source in sources
    )
    query = sa.text(f"""
        SELECT t.*, {_ABOUT}, NULL AS path
        FROM (SELECT * FROM ({pages}) t {latest}) t, {_INSTANCE} {latest}
    """)
    return await tx.all(query, parameters)


async def get_task(tx: Tx, caller: Caller, task_id: UUID) -> InboxTask:
    """Open or closed, for anyone who may read its instance."""
    row = await tx.first(_BY_ID, viewer(tx, caller) | {"id": task_id})
    if row is None:
        raise NotFound("There is no such task.")
    return _view(row)


def _view(row: Row) -> InboxTask:
    by_delegate = row.path or (row.decision and row.closed_by != row.assignee)
    seen_as = {
        "can_act": row.path is not None,
        "acting_for": row.assignee if by_delegate else None,
        "via": (row.path or [])[:-1],
        "step_id": row.step_id or parse_chain(row.chain).step(row.step).id,
    }
    task = InboxTask.model_validate({**row._mapping, **seen_as})
    task.approved_amount = approved_amount(task.approved_lines)
    # A move may have left a closed task's step behind.
    if step := next((s for s in parse_chain(row.chain).flat if s.id == task.step_id), None):
        task.per = step.per
        task.can_cut = (
            task.can_act and step.can_adjust and bool(task.lines and task.lines.adjustable)
        )
        task.can_add = task.can_act and step.can_add and not task.waiting_for
    return task
