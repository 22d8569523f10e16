"""What endpoints have not received: deliveries still being tried, and dead letters."""

from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

import sqlalchemy as sa

from ntf.db import Tx
from ntf.deliveries.models import Status
from ntf.deliveries.tables import deliveries
from ntf.webhooks.models import Backlog
from ntf.webhooks.rules import TEST_EVENT

_row = deliveries.c
# Written into the statement, so that a prepared plan can use the index of dead letters.
_FAILED = _row.status == sa.literal(Status.FAILED.value, literal_execute=True)

REPLAYABLE = _row.replayed_at.is_(None) & (_row.type != TEST_EVENT)
DEAD_LETTER = REPLAYABLE & _FAILED


async def backlogs(tx: Tx, endpoint_ids: Collection[UUID]) -> dict[UUID, Backlog]:
    counted = (
        sa.select(_row.endpoint_id, sa.func.count(), sa.func.min(_row.finished_at))
        .where(_row.endpoint_id.in_(endpoint_ids))
        .group_by(_row.endpoint_id)
    )
    found = {id: Backlog() for id in endpoint_ids}
    for id, count, oldest in await tx.all(counted.where(DEAD_LETTER)):
        found[id].dead_letters = count
        found[id].dead_letters_kept_until = oldest + timedelta(days=tx.settings.retention_days)
    for id, count, _ in await tx.all(counted.where(REPLAYABLE, _row.finished_at.is_(None))):
        found[id].pending = count
    return found
