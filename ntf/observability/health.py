"""Whether this process could serve a request now."""

import asyncio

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
    try:
        async with asyncio.timeout(temporal.PROBE_TIMEOUT.total_seconds()), db.unscoped():
            return True
    except (Unavailable, TimeoutError):
        return False
