"""What a piece of work costs the database, in counts that no busy machine changes."""

from contextlib import contextmanager

import sqlalchemy as sa

_PAGES = sa.text("""
    SELECT CAST(sum(pg_stat_get_xact_blocks_fetched(oid)) AS bigint) FROM pg_class
    WHERE relnamespace = CAST('ntf' AS regnamespace)
""")


@contextmanager
def statements(db):
    """Yields the list of those sent meanwhile."""
    sent = []

    def note(_connection, _cursor, statement, *_):
        sent.append(statement)

    sa.event.listen(db.engine.sync_engine, "before_cursor_execute", note)
    try:
        yield sent
    finally:
        sa.event.remove(db.engine.sync_engine, "before_cursor_execute", note)


async def pages_read(tx, work):
    """Awaits `work`, and returns its result and how many pages of tables and indexes it read."""
    before = await tx.scalar(_PAGES)
    result = await work
    return result, await tx.scalar(_PAGES) - before
