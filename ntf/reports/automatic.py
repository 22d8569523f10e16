"""Decisions that no person clicked, for audit."""

from collections import Counter
from datetime import date, datetime
from typing import Any, Literal, get_args
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.access.permissions import Caller
from ntf.db import Tx
from ntf.paging import Page
from ntf.reports.entries import (
    NEWEST_FIRST,
    EntryFilter,
    approved_another_step,
    page_of,
    version_then,
)
from ntf.reports.periods import OF_TYPE, day_of, within

Cause = Literal["ON_BEHALF", "CARRY_OVER", "TIMEOUT", "NO_STEP"]

# Someone who files on behalf can cover two steps in a row, so another approval alone is not
# enough: the step must also be one that carries over. `**` goes through branches in reading order.
_CARRIED_OVER = f"""(
    SELECT jsonb_path_query_array(c.chain, 'strict $.steps.**.same_approver') ->> (e.step - 1)
        = 'CARRY_OVER' AND {approved_another_step(or_kept=False)}
    FROM ntf.instances own JOIN ntf.chains c USING (request_type)
    WHERE own.id = e.instance_id AND c.version = {version_then("own")}
)"""
# `person` owns the seat. Cover of a whole step has none, and a delegate's cover names another.
CAUSE = f"""
    CASE WHEN e.kind = 'COMPLETED' THEN 'NO_STEP'
        WHEN e.actor IS NULL THEN 'TIMEOUT'
        WHEN e.actor IS DISTINCT FROM e.person THEN 'ON_BEHALF'
        WHEN {_CARRIED_OVER} THEN 'CARRY_OVER'
        ELSE 'ON_BEHALF' END
"""
# A kept approval is no new decision: a person gave it, before an edit or a move.
_FROM = f"""
    FROM ntf.timeline e LEFT JOIN ntf.instances i ON i.id = e.instance_id
    WHERE e.auto AND e.kind <> 'KEPT' AND {within("e.at")} AND {OF_TYPE}
        AND (CAST(:cause AS text) IS NULL OR {CAUSE} = :cause)
"""
_COUNTS = sa.text(f"""
    SELECT {day_of("e.at")} AS day, {CAUSE} AS cause, count(*) {_FROM} GROUP BY 1, 2 ORDER BY 1
""")
_ENTRIES = sa.text(f"""
    SELECT e.at, e.instance_id, i.request_type, i.subject, i.requester, e.step,
        CASE e.kind WHEN 'REJECTED' THEN 'REJECTED' ELSE 'APPROVED' END AS decision,
        {CAUSE} AS cause, e.actor, e.person AS approver, e.seq
    {_FROM} AND {NEWEST_FIRST}
""")


class AutomaticFilter(EntryFilter):
    cause: Cause | None = None


class AutomaticDecision(BaseModel):
    at: datetime
    instance_id: UUID
    request_type: str
    subject: str
    requester: str
    step: int | None
    decision: Literal["APPROVED", "REJECTED"]
    cause: Cause
    actor: str | None = Field(description="Whose filing or earlier approval counted")
    approver: str | None = Field(description="Who would have been asked, or did not answer")


class AutomaticDecisions(Page[AutomaticDecision]):
    """The counts cover the whole period, and `items` one page of it, newest first."""

    by_cause: dict[Cause, int]
    by_day: dict[date, dict[Cause, int]]


async def auto_approvals(tx: Tx, caller: Caller, where: AutomaticFilter) -> AutomaticDecisions:
    page = await decision_rows(tx, caller, where)
    by_cause: Counter[Cause] = Counter(dict.fromkeys(get_args(Cause), 0))
    by_day: dict[date, dict[Cause, int]] = {}
    for day, cause, count in await tx.all(_COUNTS, where.parameters(tx)):
        by_cause[cause] += count
        by_day.setdefault(day, {})[cause] = count
    items = [AutomaticDecision(**row._mapping) for row in page.items]
    return AutomaticDecisions(
        items=items, next_cursor=page.next_cursor, by_cause=by_cause, by_day=by_day
    )


async def decision_rows(tx: Tx, caller: Caller, where: AutomaticFilter) -> Page[Any]:
    """Plain rows, which are quick to export: the fields of `AutomaticDecision`, then `seq`."""
    return await page_of(tx, caller, _ENTRIES, where)
