"""Keeping a query fast when its tables have grown faster than their statistics."""

import sqlalchemy as sa

from ntf.db.engine import Tx

_PLAN_AFRESH = sa.text("SET LOCAL plan_cache_mode = force_custom_plan")


async def plan_afresh(tx: Tx) -> None:
    """For the rest of the transaction. Call it before a query with a look-up for each of many rows.

    A connection keeps the plan of a statement that it sees often, until the next ANALYZE. One made
    while a table was tiny scans it for every look-up.
    """
    await tx.execute(_PLAN_AFRESH)
