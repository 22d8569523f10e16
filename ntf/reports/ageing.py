"""What is waiting now, and for how long."""

from collections import defaultdict

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.reports.periods import OF_TYPE, RequestPeriod, within

_TASKS = sa.text(f"""
    WITH waiting AS (
        SELECT i.request_type, t.assignee,
            t.status = 'ESCALATED' OR t.escalation_level > 0 AS escalated,
            date_part('epoch', :now - t.created_at) / 86400 AS days
        FROM ntf.tasks t JOIN ntf.instances i ON i.id = t.instance_id
        WHERE t.closed_at IS NULL AND {within("t.created_at")} AND {OF_TYPE}
    )
    SELECT
        CASE GROUPING(request_type, assignee)
            WHEN 1 THEN 'type' WHEN 2 THEN 'approver' ELSE 'all' END AS grouped_by,
        coalesce(request_type, assignee) AS key,
        coalesce(
            (SELECT label FROM ntf.request_types WHERE key = request_type),
            (SELECT name FROM ntf.people WHERE id = assignee)
        ) AS label,
        count(*) AS open,
        count(*) FILTER (WHERE escalated) AS escalated,
        round(CAST(max(days) * 24 AS numeric), 4) AS oldest_hours,
        count(*) FILTER (WHERE days < 1) AS under_1_day,
        count(*) FILTER (WHERE days >= 1 AND days < 3) AS from_1_day,
        count(*) FILTER (WHERE days >= 3 AND days < 7) AS from_3_days,
        count(*) FILTER (WHERE days >= 7 AND days < 14) AS from_7_days,
        count(*) FILTER (WHERE days >= 14) AS from_14_days
    FROM waiting GROUP BY GROUPING SETS (request_type, assignee, ())
    ORDER BY oldest_hours DESC, key
""")

_STALLED = sa.text(f"""
    SELECT count(*) FILTER (WHERE status = 'BLOCKED') AS blocked,
        count(*) FILTER (WHERE stuck) AS stuck,
        count(*) FILTER (WHERE handler_failed) AS handler_failed
    FROM ntf.instances i
    WHERE (stuck OR handler_failed OR status = 'BLOCKED')
        AND {within("i.created_at")} AND {OF_TYPE}
""")


class Backlog(BaseModel):
    """Open tasks. Each is in one age bucket, which runs up to the start of the next."""

    key: str | None
    label: str | None
    open: int
    escalated: int = Field(description="Tasks that are overdue, and those that escalation added")
    oldest_hours: float | None
    under_1_day: int
    from_1_day: int
    from_3_days: int
    from_7_days: int
    from_14_days: int

    @property
    def buckets(self) -> list[int]:
        young = [self.under_1_day, self.from_1_day, self.from_3_days]
        return [*young, self.from_7_days, self.from_14_days]


class Ageing(BaseModel):
    """Each list has the oldest task first. The last three figures count requests."""

    overall: Backlog
    by_type: list[Backlog]
    by_approver: list[Backlog]
    blocked: int
    stuck: int
    handler_failed: int


async def ageing(tx: Tx, caller: Caller, period: RequestPeriod) -> Ageing:
    """Of what began in the period and still waits."""
    caller.require(Permission.REPORT_READ)
    await tx.allow_slow_statements()
    parameters = period.parameters(tx) | {"now": tx.now}
    groups: defaultdict[str, list[Backlog]] = defaultdict(list)
    for row in await tx.all(_TASKS, parameters):
        groups[row.grouped_by].append(Backlog(**row._mapping))
    return Ageing(
        overall=groups["all"][0],
        by_type=groups["type"],
        by_approver=groups["approver"],
        **(await tx.one(_STALLED, parameters))._mapping,
    )
