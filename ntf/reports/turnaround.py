"""How long requests wait for their outcome, and how long each approver takes."""

from collections import defaultdict

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.reports.periods import OF_TYPE, RequestPeriod, day_of, within

# Gathering each group first lets PostgreSQL hash the rows, where it would otherwise sort them all.
_FIGURES = """
    coalesce(cardinality(waits), 0),
    (SELECT percentile_cont(ARRAY[0.5, 0.9]) WITHIN GROUP (ORDER BY w) FROM unnest(waits) w)
"""

# A request that was approved in the moment it was filed never waited, and would only flatter the
# median.
_REQUESTS = sa.text(f"""
    WITH decided AS (
        SELECT i.request_type, p.department, {day_of("i.closed_at")} AS day,
            date_part('epoch', i.closed_at - i.created_at) AS seconds
        FROM ntf.instances i LEFT JOIN ntf.people p ON p.id = i.requester
        WHERE {within("i.closed_at")} AND {OF_TYPE} AND i.closed_at > i.created_at
            AND i.status IN ('APPROVED', 'REJECTED')
    ), gathered AS (
        SELECT request_type, department, day, array_agg(seconds) AS waits,
            GROUPING(request_type, department, day) AS rolled_up
        FROM decided GROUP BY GROUPING SETS (request_type, department, day, ())
    )
    SELECT
        CASE rolled_up WHEN 3 THEN 'type' WHEN 5 THEN 'team' WHEN 6 THEN 'day' ELSE 'all' END
            AS grouped_by,
        coalesce(request_type, department, to_char(day, 'YYYY-MM-DD')) AS key,
        coalesce(
            (SELECT label FROM ntf.request_types WHERE key = request_type),
            (SELECT name FROM ntf.departments WHERE key = department)
        ) AS label,
        {_FIGURES}
    FROM gathered
""")

# The planner drops a left join that no filter needs.
_DECISIONS = sa.text(f"""
    SELECT closed_by AS key, (SELECT name FROM ntf.people WHERE id = closed_by) AS label, {_FIGURES}
    FROM (
        SELECT t.closed_by, array_agg(date_part('epoch', t.closed_at - t.created_at)) AS waits
        FROM ntf.tasks t LEFT JOIN ntf.instances i ON i.id = t.instance_id
        WHERE t.decision IS NOT NULL AND {within("t.closed_at")} AND {OF_TYPE}
        GROUP BY t.closed_by
    ) gathered
""")


class Wait(BaseModel):
    """Elapsed hours, which are null when `count` is 0."""

    key: str | None
    label: str | None
    count: int
    median_hours: float | None
    p90_hours: float | None


class Turnaround(BaseModel):
    """Each list has the longest median first, except that days are in order."""

    overall: Wait = Field(description="From filing a request to its approval or rejection")
    by_type: list[Wait]
    by_team: list[Wait] = Field(description="By the requester's department")
    by_day: list[Wait]
    by_approver: list[Wait] = Field(description="From a task's opening to this person's decision")


async def turnaround(tx: Tx, caller: Caller, period: RequestPeriod) -> Turnaround:
    """Of what was decided in the period."""
    caller.require(Permission.REPORT_READ)
    await tx.allow_slow_statements()
    parameters = period.parameters(tx)
    groups: defaultdict[str, list[Wait]] = defaultdict(list)
    for row in await tx.all(_REQUESTS, parameters):
        groups[row.grouped_by].append(_wait(row))
    return Turnaround(
        overall=groups["all"][0],
        by_type=_slowest_first(groups["type"]),
        by_team=_slowest_first(groups["team"]),
        by_day=sorted(groups["day"], key=lambda wait: wait.key or ""),
        by_approver=_slowest_first([_wait(row) for row in await tx.all(_DECISIONS, parameters)]),
    )


def _wait(row: Row) -> Wait:
    *_, key, label, count, seconds = row
    median, p90 = (round(value / 3600, 4) for value in seconds) if count else (None, None)
    return Wait(key=key, label=label or key, count=count, median_hours=median, p90_hours=p90)


def _slowest_first(waits: list[Wait]) -> list[Wait]:
    return sorted(waits, key=lambda wait: (-(wait.median_hours or 0), wait.key or ""))
