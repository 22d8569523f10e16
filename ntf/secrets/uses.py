"""When each secret was last in use, which says how long its links and sessions can still live."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, NoReturn

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from ntf.errors import Unavailable
from ntf.runtime import Runtime
from ntf.secrets.tables import secret_uses

log = logging.getLogger(__name__)

REPORTED_EVERY = timedelta(seconds=10)
# A secret that nobody has reported for this long is taken to be out of use.
SILENCE = 3 * REPORTED_EVERY


class Use(NamedTuple):
    at: datetime
    ago: timedelta  # by the database's clock

    @property
    def goes_on(self) -> bool:
        return self.ago < SILENCE


async def last_uses(runtime: Runtime) -> dict[str, Use]:
    """By fingerprint."""
    query = sa.select(secret_uses.c.fingerprint, secret_uses.c.used_at, sa.func.now())
    async with runtime.db.unscoped() as connection:
        rows = await connection.execute(query)
    return {fingerprint: Use(at.astimezone(UTC), now - at) for fingerprint, at, now in rows}


async def record_use(runtime: Runtime, fingerprint: str, ago: timedelta = timedelta()) -> None:
    when = {"used_at": sa.func.now() - ago}
    use = insert(secret_uses).values(fingerprint=fingerprint, **when)
    async with runtime.db.unscoped() as connection:
        await connection.execute(use.on_conflict_do_update(secret_uses.primary_key, set_=when))


async def keep_reporting(runtime: Runtime) -> NoReturn:
    """For as long as an API or worker process runs."""
    while True:
        try:
            await record_use(runtime, runtime.secrets.fingerprint)
        except Unavailable:
            pass  # `ntf secret rotate` cannot run during an outage either.
        except Exception:
            log.exception("Could not report which secret is in use")
        await asyncio.sleep(REPORTED_EVERY.total_seconds())
