"""Decisions that no person clicked, for audit."""

from collections import Counter
from datetime import date, datetime
from typing import Any, Literal, get_args
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.errors import Invalid
from ntf.paging import Page, Paging
from ntf.phrases import Phrase
from ntf.reports.periods import OF_TYPE, RequestPeriod, day_of, within
from ntf.values import Instant

Cause = Literal["ON_BEHALF", "CARRY_OVER", "TIMEOUT", "NO_STEP"]

# A move renumbers the steps, so an entry is read by the version that the next move left.
_VERSION = """coalesce((
    SELECT CAST(later.phrase #>> '{arguments,old}' AS integer) FROM ntf.timeline later
    WHERE later.instance_id = e.instance_id AND later.kind = 'MOVED' AND later.seq > e.seq
    ORDER BY later.seq LIMIT 1
), own.version)"""
# In this revision and since any move, in an earlier step or another branch.
_APPROVED_ANOTHER_STEP = """EXISTS (
    SELECT FROM ntf.timeline other
    WHERE other.instance_id = e.instance_id AND other.revision = e.revision
        AND other.actor = e.actor AND other.step <> e.step AND other.seq < e.seq
        AND (other.kind = 'APPROVED' OR other.approved_revision = e.revision)
        AND NOT EXISTS (
            SELECT FROM ntf.timeline move WHERE move.instance_id = e.instance_id
                AND move.kind = 'MOVED' AND move.seq BETWEEN other.seq AND e.seq)
)"""
# Someone who files on behalf can cover two steps in a row, so another approval alone is not
# enough: the step must also be one that carries over. `**` goes through branches in reading order.
_CARRIED_OVER = f"""(
    SELECT jsonb_path_query_array(c.chain, 'strict $.steps.**.same_approver') ->> (e.step - 1)
        = 'CARRY_OVER' AND {_APPROVED_ANOTHER_STEP}
    FROM ntf.instances own JOIN ntf.chains c USING (request_type)
    WHERE own.id = e.instance_id AND c.version = {_VERSION}
)"""
# `person` owns the seat. Cover of a whole step has none, and a delegate's cover names another.
_CAUSE = f"""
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
        AND (CAST(:cause AS text) IS NULL OR {_CAUSE} = :cause)
"""
_COUNTS = sa.text(f"""
    SELECT {day_of("e.at")} AS day, {_CAUSE} AS cause, count(*) {_FROM} GROUP BY 1, 2 ORDER BY 1
""")
_ENTRIES = sa.text(f"""
    SELECT e.at, e.instance_id, i.request_type, i.subject, i.requester, e.step,
        CASE e.kind WHEN 'REJECTED' THEN 'REJECTED' ELSE 'APPROVED' END AS decision,
        {_CAUSE} AS cause, e.actor, e.person AS approver, e.seq
    {_FROM} AND e.at <= :at AND (e.at, e.instance_id, e.seq) < (:at, :id, CAST(:seq AS numeric))
    ORDER BY e.at DESC, e.instance_id DESC, e.seq DESC LIMIT :limit
""")
_CURSOR = TypeAdapter(tuple[Instant, UUID, int])


class AutomaticFilter(RequestPeriod, Paging):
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
    caller.require(Permission.REPORT_READ)
    await tx.allow_slow_statements()
    parameters = where.parameters(tx)
    at, id, seq = parameters["until"], UUID(int=0), 0
    if where.cursor:
        try:
            at, id, seq = _CURSOR.validate_python(where.cursor.split("_"))
        except ValidationError:
            raise Invalid.field(
                "cursor",
                Phrase("is not a page of this list").in_api("is not the next_cursor of this list"),
            ) from None
    after = {"at": at, "id": id, "seq": seq, "limit": where.limit + 1}
    found = await tx.all(_ENTRIES, parameters | after)
    return where.page(found, lambda d: f"{d.at:%Y-%m-%dT%H:%M:%S.%f}Z_{d.instance_id}_{d.seq}")
