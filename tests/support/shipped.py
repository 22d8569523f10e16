"""The shipped chains for a test's tenant.

Publishing them takes longer than most tests, so it is done once, and each tenant gets a copy.
"""

from datetime import date, datetime

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from ntf.access.permissions import Caller
from ntf.approvals.setup.request_types import today
from ntf.approvals.setup.versions import publish_shipped
from ntf.approvals.tables import chains, request_types

_rows = {}


async def publish(tx):
    if not _rows:
        _rows.update(await _published(tx))
    present = {datetime: tx.now, date: today(tx)}
    for table, rows in _rows.items():
        copies = [{k: present.get(type(v), v) for k, v in row._asdict().items()} for row in rows]
        await tx.execute(insert(table).on_conflict_do_nothing(), copies)


async def _published(tx):
    undone = await tx.connection.begin_nested()
    await publish_shipped(tx, Caller.operator(tx.tenant))
    rows = {
        table: await tx.all(sa.select(*(column for column in table.c if column.name != "tenant")))
        for table in (request_types, chains)
    }
    await undone.rollback()
    return rows
