"""Removing files: those never attached, an erased person's, and a whole tenant's.

A file is first discarded, in the transaction that decides so. Its row stays, saying nothing but
where its bytes are, until those have been deleted from S3.
"""

import logging
from collections.abc import Collection
from uuid import UUID

import sqlalchemy as sa

from ntf.attachments.bucket import Buckets, BucketUnavailable, key_of
from ntf.attachments.models import Place
from ntf.attachments.tables import attachment_parts, attachment_uses, attachments
from ntf.db import Tx
from ntf.limits.turns import give_way
from ntf.runtime import Runtime

log = logging.getLogger(__name__)

_BATCH = 100
# The second test lets PostgreSQL use the index of unattached files.
_DISCARDED = attachments.c.uploader.is_(None) & attachments.c.expires_at.is_not(None)


async def prune(runtime: Runtime, tenant: str) -> int:
    while await _discard_some_expired(runtime, tenant):
        await give_way()
    try:
        return await _purge(runtime, tenant)
    except BucketUnavailable as error:  # Raised, it would stop every tenant's other pruning.
        log.error("Discarded files of %s are still in S3. %s", tenant, error.with_cause)
        return 0


async def erase_files(
    tx: Tx, person: str, theirs: Collection[UUID], sent: Collection[tuple[UUID, UUID]]
) -> None:
    """What they uploaded, and what only the requests that are `theirs`, or their words, have.

    `sent` has each file of their comments and answers with its instance: a service may be its
    uploader.
    """
    use = attachment_uses.c
    said = sa.tuple_(use.instance_id, use.attachment_id).in_(sent) & (use.place != Place.CONTEXT)
    detaching = attachment_uses.delete().where(use.instance_id.in_(theirs) | said)
    detached = await tx.scalars(detaching.returning(attachment_uses.c.attachment_id))
    used = sa.exists().where(attachment_uses.c.attachment_id == attachments.c.id)
    left = attachments.c.id.in_(set(detached)) & ~used
    await _discard(tx, (attachments.c.uploader == person) | left)


async def remove_all(runtime: Runtime, tenant: str) -> int:
    """Call it while the tenant still exists. If S3 fails it raises, and can be called again."""
    async with runtime.db.tenant(tenant) as tx:
        await _discard(tx)
    return await _purge(runtime, tenant)


async def _discard_some_expired(runtime: Runtime, tenant: str) -> bool:
    async with runtime.db.tenant(tenant) as tx:
        expired = attachments.c.uploader.is_not(None) & (attachments.c.expires_at <= tx.now)
        ids = await tx.scalars(sa.select(attachments.c.id).where(expired).limit(_BATCH))
        await _discard(tx, expired, attachments.c.id.in_(ids))
    return len(ids) == _BATCH


async def _discard(tx: Tx, *where: sa.ColumnElement[bool]) -> None:
    blank = {"uploader": None, "name": "", "sha256": "", "size": 0, "expires_at": tx.now}
    await tx.execute(attachments.update().where(*where).values(blank))
    discarded = sa.select(attachments.c.id).where(_DISCARDED)
    for table in (attachment_uses, attachment_parts):
        await tx.execute(table.delete().where(table.c.attachment_id.in_(discarded)))


async def _purge(runtime: Runtime, tenant: str) -> int:
    purged = 0
    while True:
        async with runtime.db.tenant(tenant) as tx:
            rows = await tx.all(sa.select(attachments).where(_DISCARDED).limit(_BATCH))
        if not rows:
            return purged
        for row in rows:
            if row.bucket:
                await runtime.resource(Buckets).delete(row.bucket, key_of(tenant, row.id))
        async with runtime.db.tenant(tenant) as tx:
            await tx.execute(attachments.delete().where(attachments.c.id.in_([r.id for r in rows])))
        purged += len(rows)
        await give_way()
