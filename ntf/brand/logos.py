"""Keeping a tenant's logo. Anyone may read it, since the sign-in page shows it."""

import asyncio

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.brand.images import redraw
from ntf.brand.tables import logos
from ntf.db import Tx
from ntf.errors import NotFound


async def png_of(tx: Tx) -> bytes:
    png: bytes | None = await tx.scalar(sa.select(logos.c.png))
    if png is None:
        raise NotFound("There is no logo.")
    return png


async def put_logo(tx: Tx, caller: Caller, file: bytes) -> None:
    caller.require(Permission.TENANT_MANAGE)
    row = (await asyncio.to_thread(redraw, file))._asdict()
    await tx.execute(
        insert(logos).values(row).on_conflict_do_update(index_elements=["tenant"], set_=row)
    )
    await audit.record(tx, caller, "logo.changed", tx.tenant)


async def remove_logo(tx: Tx, caller: Caller) -> None:
    caller.require(Permission.TENANT_MANAGE)
    if (await tx.execute(logos.delete())).rowcount:
        await audit.record(tx, caller, "logo.removed", tx.tenant)
