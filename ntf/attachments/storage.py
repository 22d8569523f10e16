"""Storing a file and reading it back. Neither holds a connection while it waits for a client."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from itertools import count
from typing import BinaryIO
from uuid import UUID

import sqlalchemy as sa

from ntf.access.permissions import Caller
from ntf.approvals.writing.callers import require_writer
from ntf.attachments import rules
from ntf.attachments.bucket import Buckets, key_of
from ntf.attachments.models import Attachment
from ntf.attachments.tables import attachment_parts, attachments
from ntf.db import Tx
from ntf.errors import Conflict, Invalid, NtfError, TooLarge
from ntf.ids import new_id
from ntf.phrases import Phrase
from ntf.runtime import Runtime

# The most of one file that is in memory at a time. Stored parts have this size, so it is fixed.
PART_BYTES = 1024 * 1024


class Damaged(NtfError):
    code = "file_damaged"


async def store(
    runtime: Runtime, caller: Caller, name: str, content: BinaryIO, key: str | None = None
) -> Attachment:
    """`content` has arrived whole. With `key`, a repeat gets the first call's file."""
    require_writer(caller)
    id = UUID(bytes=_digest(f"{caller.name}\0{key}")[:16], version=4) if key else new_id()
    file = await asyncio.to_thread(_describe, id, name, content)
    async with runtime.db.tenant(caller.tenant) as tx:
        bucket = await _register(tx, caller, file, runtime.config.s3_bucket, content)
    # After its row, so that an upload that stops here leaves no object that nothing would delete.
    if bucket:
        await runtime.resource(Buckets).put(bucket, key_of(caller.tenant, id), content)
    return file


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def _describe(id: UUID, name: str, content: BinaryIO) -> Attachment:
    if (size := content.seek(0, 2)) > rules.MAX_BYTES:
        raise TooLarge(rules.TOO_LARGE)
    if not size:
        raise Invalid("The file is empty.", code="empty_file")
    content.seek(0)
    digest = hashlib.sha256(start := content.read(PART_BYTES))
    while part := content.read(PART_BYTES):
        digest.update(part)
    content.seek(0)
    name, kind = rules.clean_name(name), rules.media_type_of(start)
    return Attachment(id=id, name=name, size=size, sha256=digest.hexdigest(), media_type=kind)


async def _register(
    tx: Tx, caller: Caller, file: Attachment, bucket: str | None, content: BinaryIO
) -> str | None:
    """Returns the bucket that is to get the bytes, unless they are now in PostgreSQL."""
    await tx.lock(f"uploads/{caller.name}")
    if earlier := await tx.first(sa.select(attachments).where(attachments.c.id == file.id)):
        expired = earlier.expires_at and earlier.expires_at <= tx.now
        if expired or (earlier.name, earlier.sha256) != (file.name, file.sha256):
            reused = "This Idempotency-Key was used for another file, or for one that has expired."
            raise Conflict(reused, code="idempotency_key_reused")
        return earlier.bucket  # type: ignore[no-any-return]
    waiting = (attachments.c.uploader == caller.name) & (attachments.c.expires_at > tx.now)
    if await tx.scalar(sa.select(sa.func.count()).where(waiting)) >= rules.MAX_UNATTACHED:
        message = Phrase(
            "You have %(count)s files that are not attached to a request. They expire in a day.",
            count=rules.MAX_UNATTACHED,
        )
        raise Conflict(message, code="too_many_unattached")
    row = {"uploader": caller.name, "bucket": bucket, "created_at": tx.now}
    row |= {"expires_at": tx.now + rules.UNATTACHED_FOR}
    await tx.execute(attachments.insert(), dict(file) | row)
    for number in count():
        if bucket or not (part := await asyncio.to_thread(content.read, PART_BYTES)):
            break
        own = {"attachment_id": file.id, "number": number, "content": part}
        await tx.execute(attachment_parts.insert(), own)
    return bucket


@dataclass(frozen=True)
class Stored:
    """A file, and where its bytes are."""

    tenant: str
    file: Attachment
    bucket: str | None

    async def parts(self, runtime: Runtime) -> AsyncIterator[bytes]:
        """The last part is held back unless all of them have the recorded hash."""
        digest, starts = hashlib.sha256(), range(0, self.file.size, PART_BYTES)
        for start in starts:
            digest.update(part := await self._part(runtime, start))
            if not part or (start == starts[-1] and digest.hexdigest() != self.file.sha256):
                raise Damaged("The stored file is missing or damaged. Tell whoever runs NTF.")
            yield part

    async def _part(self, runtime: Runtime, start: int) -> bytes:
        if self.bucket:
            key = key_of(self.tenant, self.file.id)
            return await runtime.resource(Buckets).read(self.bucket, key, start, PART_BYTES)
        query = sa.select(attachment_parts.c.content).filter_by(
            attachment_id=self.file.id, number=start // PART_BYTES
        )
        async with runtime.db.tenant(self.tenant) as tx:
            return await tx.scalar(query) or b""
