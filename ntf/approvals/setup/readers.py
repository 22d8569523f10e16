"""Which chains still depend on a person field."""

from typing import NamedTuple

import sqlalchemy as sa

from ntf import conditions
from ntf.approvals.chains import Chain
from ntf.approvals.setup import request_types, schedule
from ntf.approvals.tables import chains, instances
from ntf.approvals.writing.store import parse_chain
from ntf.db import Tx


class Reader(NamedTuple):
    request_type: str
    version: int


async def versions_reading(tx: Tx, field: str) -> list[Reader]:
    """Those in force, scheduled, or pinned by an open request."""
    published = (
        sa.select(chains.c.request_type, chains.c.version, sa.cast(chains.c.chain, sa.Text))
        .where(chains.c.effective_on.is_not(None))
        .order_by(chains.c.request_type, chains.c.version)
    )
    rows = await tx.all(published)
    readers = (Reader(key, n) for key, n, chain in rows if reads_field(parse_chain(chain), field))
    return [reader for reader in readers if await _still_routes(tx, *reader)]


def reads_field(chain: Chain, field: str | None = None) -> bool:
    """That person field, or else any."""
    if any(given.field and field in (None, given.field) for given in chain.arguments()):
        return True
    sources = (source for step in chain.flat for _, source in step.expressions())
    path = ("requester", "attributes", *filter(None, [field]))
    return chain.sees_requester and any(conditions.reads(source, *path) for source in sources)


async def _still_routes(tx: Tx, key: str, number: int) -> bool:
    today = request_types.today(tx)
    if (await request_types.find(tx, key)).retired_at is None:
        scheduled = (later.version for later in await schedule.after(tx, key, today))
        if number in {await schedule.in_force(tx, key, today), *scheduled}:
            return True
    pinned = (instances.c.request_type == key) & (instances.c.version == number)
    unfinished = sa.exists().where(pinned, instances.c.closed_at.is_(None))
    return bool(await tx.scalar(sa.select(unfinished)))
