"""Pruning the receipts of commands that came with no key. One with a key stays for good.

NTF chose their ids, so only its own signals and activities can repeat them.
"""

from datetime import datetime

import sqlalchemy as sa

from ntf.approvals.tables import commands, instances
from ntf.runtime import Runtime
from ntf.sweeps import Condition, Sweep, Times, sweep

_OF_RECEIPT = instances.c.id == commands.c.instance_id


def _long_finished(at: Times) -> Condition:
    finished = (instances.c.closed_at < at.cutoff) & ~instances.c.needs_workflow
    return sa.select(finished).where(_OF_RECEIPT).scalar_subquery()


_UNKEYED = Sweep(
    commands.c.instance_id,
    _long_finished,
    sa.select(instances.c.created_at).where(_OF_RECEIPT).scalar_subquery(),
    among=commands.c.unkeyed,
)


async def prune(runtime: Runtime, tenant: str, now: datetime | None = None) -> int:
    return await sweep(runtime, tenant, _UNKEYED, now=now)
