"""Whether this process could serve a request now."""

import asyncio
from contextlib import suppress

from ntf import temporal
from ntf.db import Database
from ntf.errors import Unavailable
from ntf.runtime import Runtime


async def unreachable(runtime: Runtime) -> list[str]:
    """The names of the servers that do not answer within a few seconds."""
    answers, problem = await asyncio.gather(
        _answers(runtime.db), temporal.diagnose(runtime.temporal)
    )
    return [name for name, down in (("PostgreSQL", not answers), ("Temporal", problem)) if down]


async def _answers(db: Database) -> bool:
    probe = asyncio.create_task(_probe(db))
    try:
        # Not a timeout, which would also wait for a frozen server to confirm the cancellation.
        await asyncio.wait([probe], timeout=temporal.PROBE_TIMEOUT.total_seconds())
        return probe.done() and probe.result()
    finally:
        probe.cancel()


async def _probe(db: Database) -> bool:
    with suppress(Unavailable):
        async with db.unscoped():
            pass
        return True
    return False
