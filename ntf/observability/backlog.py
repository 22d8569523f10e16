"""Work that is waiting or has failed, counted from PostgreSQL over all tenants.

It is one statement however many tenants there are, and its cost follows the open work and not
the history.
"""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import sqlalchemy as sa

from ntf.db import Database
from ntf.ids import first_id_at

RECENT = timedelta(hours=1)

_COUNT = sa.text("SELECT * FROM ntf.backlog(:now, :recent_id, :tenant)")


@dataclass
class Backlog:
    outbox_due: int = 0
    outbox_parked: int = 0
    outbox_lag_seconds: float = 0
    open_instances: Counter[str] = field(default_factory=Counter)  # by status
    stuck_instances: int = 0
    failed_handlers: int = 0
    due_deliveries: Counter[str] = field(default_factory=Counter)  # by channel
    retrying_deliveries: Counter[str] = field(default_factory=Counter)
    recent_deliveries: Counter[tuple[str, str]] = field(default_factory=Counter)  # channel, status


async def measure_backlog(
    db: Database, tenant: str | None = None, now: datetime | None = None
) -> Backlog:
    """Of all tenants, and by the database's clock, unless told otherwise."""
    async with db.unscoped() as connection:
        now = now or (await connection.execute(sa.select(sa.func.clock_timestamp()))).scalar_one()
        asked = {"now": now, "recent_id": first_id_at(now - RECENT), "tenant": tenant}
        rows = await connection.execute(_COUNT, asked)
    backlog = Backlog()
    for measure, channel, status, total, marked, oldest in rows:
        match measure:
            case "outbox_due":
                backlog.outbox_due = total
                backlog.outbox_lag_seconds = (now - oldest).total_seconds()
            case "outbox_parked":
                backlog.outbox_parked = total
            case "open_instances":
                backlog.open_instances[status] = total
                backlog.stuck_instances += marked
            case "failed_handlers":
                backlog.failed_handlers = total
            case "due_deliveries":
                backlog.due_deliveries[channel] = marked
            case "retrying_deliveries":
                backlog.retrying_deliveries[channel] = total
            case "recent_deliveries":
                backlog.recent_deliveries[channel, status] = total
    return backlog
