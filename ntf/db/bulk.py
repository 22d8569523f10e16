"""Writing many rows at once. Row-level security forbids COPY, so they travel as one JSON array."""

from collections.abc import Sequence
from functools import cache

import sqlalchemy as sa

from ntf.db.base import Json
from ntf.db.engine import Tx


async def upsert_all(tx: Tx, table: sa.Table, rows: Sequence[object]) -> None:
    """Each row is a mapping, dataclass or model with every column but the tenant."""
    if rows:
        await tx.execute(_upsert(table), {"rows": rows})


@cache
def _upsert(table: sa.Table) -> sa.TextClause:
    columns = ", ".join(column.name for column in table.c if column.name != "tenant")
    key = ", ".join(column.name for column in table.primary_key)
    updates = ", ".join(f"{c.name} = excluded.{c.name}" for c in table.c if not c.primary_key)
    return sa.text(f"""
        INSERT INTO {table.fullname} ({columns})
        SELECT {columns} FROM jsonb_populate_recordset(CAST(NULL AS {table.fullname}), :rows)
        ON CONFLICT ({key}) DO {f"UPDATE SET {updates}" if updates else "NOTHING"}
    """).bindparams(sa.bindparam("rows", type_=Json))
