"""Reading tasks."""

from datetime import timedelta
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from pydantic import Field

from ntf.access.permissions import Caller
from ntf.approvals.models import InboxTask
from ntf.approvals.reading.visibility import MAY_READ, STANDS_IN, WITH_VISIBILITY, viewer
from ntf.approvals.rules.state import approved_amount
from ntf.approvals.writing.store import parse_chain
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.db.plans import plan_afresh
from ntf.errors import NotFound
from ntf.paging import Page, Paging
from ntf.values import Key, Name

_QUESTIONS = "FROM ntf.questions WHERE instance_id = t.instance_id AND task_id = t.id"
_ABOUT = f"""
    i.request_type, i.subject, i.title, i.requester, i.state -> 'context' AS context,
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

_FILTERS = {
    "request_type": "i.request_type = :request_type",
    "team": """(
        (SELECT department FROM ntf.people WHERE id = i.requester) = :team
        OR i.requester IN (SELECT ntf.people_below(ARRAY[CAST(:team AS text)])))""",
    "awaits_answer": f"EXISTS (SELECT {_QUESTIONS} AND status = 'OPEN' OFFSET 0) = :awaits_answer",
    "opened_before": "t.created_at <= :opened_before",
    "cursor": "t.id > :cursor",
}


class TaskFilter(Paging):
    request_type: Key | None = None
    team: Name | None = Field(
        default=None, description="The requester's department, or a manager above the requester."
    )
    older_than_hours: float | None = Field(default=None, ge=0, le=1_000_000)
    awaits_answer: bool | None = Field(default=None, description="Has an open question.")


async def list_tasks(tx: Tx, caller: Caller, filters: TaskFilter) -> Page[InboxTask]:
    """What the caller can act on now, longest waiting first."""
    caller.require_person()
    hours = filters.older_than_hours
    given: dict[str, Any] = dict(filters) | {
        "opened_before": None if hours is None else tx.now - timedelta(hours=hours),
        "cursor": filters.cursor_id(),
    }
    used = {name: given[name] for name in _FILTERS if given[name] is not None}
    query = sa.text(f"""
        {WITH_VISIBILITY} SELECT t.*, {_ABOUT}
        FROM (SELECT * FROM actionable ORDER BY id) t, {_INSTANCE}
        WHERE {" AND ".join(["true", *(_FILTERS[name] for name in used)])}
        ORDER BY t.id LIMIT :limit
    """)
    await plan_afresh(tx)
    rows = await tx.all(query, viewer(tx, caller) | used | {"limit": filters.limit + 1})
    return filters.page([_view(row) for row in rows], lambda task: task.id)


async def get_task(tx: Tx, caller: Caller, task_id: UUID) -> InboxTask:
    """Open or closed, for anyone who may read its instance."""
    row = await tx.first(_BY_ID, viewer(tx, caller) | {"id": task_id})
    if row is None:
        raise NotFound("There is no such task.")
    return _view(row)


def _view(row: Row) -> InboxTask:
    seen_as = {
        "can_act": row.path is not None,
        "acting_for": row.assignee if row.path else None,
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
