"""Moves deliveries along by hand, for a tenant that no worker serves."""

import sqlalchemy as sa

from activities.deliveries import sender_for
from ntf.deliveries.attempts import send_due
from ntf.deliveries.queue import lane_of
from ntf.deliveries.tables import deliveries
from ntf.outbox.tables import outbox

UNFINISHED = deliveries.c.finished_at.is_(None)


async def stored(org, **equal):
    async with org.tx() as tx:
        return await tx.all(sa.select(deliveries).filter_by(**equal).order_by(deliveries.c.id))


async def one_round(org, *, skip_waits=False):
    """Gives every batch one round, and returns the waits that its workflow would get."""
    if skip_waits:
        async with org.tx() as tx:
            await tx.execute(deliveries.update().where(UNFINISHED).values(not_before=tx.now))
    rows = [row for row in await stored(org) if row.finished_at is None]
    batches = {row.batch: lane_of(row.channel, row.endpoint_id) for row in rows}
    return [
        await send_due(org.runtime, org.tenant, lane, batch, sender_for(org.runtime, lane))
        for batch, lane in batches.items()
    ]


async def to_the_end(org):
    for _ in range(30):
        if not await one_round(org, skip_waits=True):
            return
    raise AssertionError("the deliveries never finished")


async def emitted(org, type):
    query = sa.select(outbox.c.body).where(outbox.c.body["type"].astext == type)
    async with org.tx() as tx:
        return [body["data"] for body in await tx.scalars(query.order_by(outbox.c.id))]
