"""The tables that hold tenants' rows, as the database has them, so that none can be forgotten."""

import sqlalchemy as sa

from ntf.db import Tx

_COLUMNS = sa.text("""
    SELECT c.relname, a.attname, format_type(a.atttypid, NULL)
    FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND attnum > 0 AND NOT attisdropped
    WHERE c.relnamespace = 'ntf'::regnamespace AND c.relkind IN ('r', 'p') AND NOT c.relispartition
      AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = 'tenant')
    ORDER BY c.relname, a.attnum
""")


async def tenant_tables(tx: Tx) -> dict[str, dict[str, str]]:
    """Each table's columns, with their SQL types."""
    tables: dict[str, dict[str, str]] = {}
    for table, column, kind in await tx.all(_COLUMNS):
        tables.setdefault(table, {})[column] = kind
    return tables
