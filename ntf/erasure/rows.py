"""Finding and rewriting the rows that concern a leaver, in any table."""

from collections.abc import Callable, Collection
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from ntf.db import Tx
from ntf.erasure.rules import Leaver

Record = dict[str, Any]
Condition = sa.ColumnElement[bool]


def mentioning(table: sa.Table, leaver: Leaver) -> Condition:
    """Rows in which any value, however deep, is their id or an address. It reads the table."""
    row = sa.cast(sa.func.to_jsonb(table.table_valued()), sa.Text)
    quoted = (sa.func.to_jsonb(sa.cast(text, sa.Text)) for text in (leaver.id, *leaver.addresses))
    return sa.or_(*(sa.func.strpos(row, sa.cast(text, sa.Text)) > 0 for text in quoted))


def one_of(column: sa.ColumnElement[Any], ids: Collection[UUID]) -> Condition:
    return column == sa.any_(sa.literal(list(ids), sa.ARRAY(sa.Uuid)))


async def rewrite(
    tx: Tx, table: sa.Table, where: Condition, change: Callable[[Record], Record]
) -> list[Record]:
    """Locks the rows, saves the columns that `change` alters, and returns those rows as found."""
    key = list(table.primary_key)
    changed = []
    for row in await tx.all(sa.select(table).where(where).order_by(*key).with_for_update()):
        before = dict(row._mapping)
        if values := {name: new for name, new in change(before).items() if new != before[name]}:
            same_row = (column == before[column.name] for column in key)
            await tx.execute(table.update().where(*same_row).values(values))
            changed.append(before)
    return changed
