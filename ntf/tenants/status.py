"""Reading a tenant's status, and changing it."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from ntf.db import Database, Tx
from ntf.db.base import tenants
from ntf.db.status import TenantStatus, even_if
from ntf.errors import Forbidden, Unavailable
from ntf.tenant_settings import SYSTEM_TENANT

_PATIENCE_SECONDS = 60
_LIST = sa.text('SELECT * FROM ntf.list_tenants() ORDER BY key COLLATE "C"')
# Only tried: a waiting lock would hold up the transactions that the running ones still need.
_IS_QUIET = sa.text("SELECT pg_try_advisory_xact_lock(ntf.tenant_lock(:key))")


class Tenant(NamedTuple):
    key: str
    name: str
    status: str
    suspended_at: datetime | None


async def list_tenants(db: Database) -> list[Tenant]:
    async with db.unscoped() as connection:
        return [Tenant(*row) for row in await connection.execute(_LIST)]


def protect_system(key: str, done: str) -> None:
    if key == SYSTEM_TENANT:
        message = f"The tenant {key!r} serves the whole installation, so it cannot be {done}."
        raise Forbidden(message, code="system_tenant")


@asynccontextmanager
async def changing(db: Database, key: str) -> AsyncIterator[tuple[Tx, Tenant]]:
    """Enters a tenant in any status, and keeps other changes of status waiting."""
    with even_if(*TenantStatus):
        async with db.tenant(key) as tx:
            own = sa.select(*tenants.c["tenant", "name", "status", "suspended_at"])
            yield tx, Tenant(*await tx.one(own.with_for_update()))


async def wait_until_quiet(db: Database, key: str) -> None:
    """Returns once the transactions that entered under an earlier status have ended."""
    give_up_at = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < give_up_at:
        async with db.unscoped() as connection:
            if await connection.scalar(_IS_QUIET, {"key": key}):
                return
        await asyncio.sleep(0.05)
    raise Unavailable(
        f"Nothing new can begin in {key}, but an earlier transaction, such as an export or an "
        "import, is still open. Run this again once it has ended."
    )
