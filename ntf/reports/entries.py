"""What the reports on timeline entries share. Their SQL calls the entry `e`."""

from typing import Any
from uuid import UUID

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.paging import Page, Paging, bad_cursor
from ntf.reports.periods import RequestPeriod
from ntf.values import Instant

# Ends a WHERE clause, for `page_of`.
NEWEST_FIRST = """
    e.at <= :at AND (e.at, e.instance_id, e.seq) < (:at, :id, CAST(:seq AS numeric))
    ORDER BY e.at DESC, e.instance_id DESC, e.seq DESC LIMIT :limit
"""
_CURSOR = TypeAdapter(tuple[Instant, UUID, int])


class EntryFilter(RequestPeriod, Paging):
    pass


def version_then(instance: str) -> str:
    """A move renumbers the steps, so an entry is read by the version that the next move left."""
    return f"""coalesce((
        SELECT CAST(later.phrase #>> '{{arguments,old}}' AS integer) FROM ntf.timeline later
        WHERE later.instance_id = e.instance_id AND later.kind = 'MOVED' AND later.seq > e.seq
        ORDER BY later.seq LIMIT 1
    ), {instance}.version)"""


def approved_another_step(*, or_kept: bool) -> str:
    """In this revision and since any move. `or_kept` counts one from an earlier revision too."""
    repeated = "other.kind = 'KEPT'" if or_kept else "other.approved_revision = e.revision"
    return f"""EXISTS (
        SELECT FROM ntf.timeline other
        WHERE other.instance_id = e.instance_id AND other.revision = e.revision
            AND other.actor = e.actor AND other.step <> e.step AND other.seq < e.seq
            AND (other.kind = 'APPROVED' OR {repeated})
            AND NOT EXISTS (
                SELECT FROM ntf.timeline move WHERE move.instance_id = e.instance_id
                    AND move.kind = 'MOVED' AND move.seq BETWEEN other.seq AND e.seq)
        OFFSET 0
    )"""


async def page_of(tx: Tx, caller: Caller, query: sa.TextClause, where: EntryFilter) -> Page[Any]:
    """The rows of a query that ends with `NEWEST_FIRST`, and has `at`, `instance_id` and `seq`."""
    caller.require(Permission.REPORT_READ)
    await tx.allow_slow_statements()
    parameters = where.parameters(tx)
    at, id, seq = parameters["until"], UUID(int=0), 0
    if where.cursor:
        try:
            at, id, seq = _CURSOR.validate_python(where.cursor.split("_"))
        except ValidationError:
            raise bad_cursor() from None
    after = {"at": at, "id": id, "seq": seq, "limit": where.limit + 1}
    found = await tx.all(query, parameters | after)
    return where.page(found, lambda d: f"{d.at:%Y-%m-%dT%H:%M:%S.%f}Z_{d.instance_id}_{d.seq}")
