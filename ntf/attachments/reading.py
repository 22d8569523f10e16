"""Which files someone may read."""

from collections.abc import Collection
from uuid import UUID

import sqlalchemy as sa

from ntf.access.permissions import Caller
from ntf.approvals.reading.visibility import MAY_READ, SEES_PRIVATE, WITH_VISIBILITY, viewer
from ntf.attachments.models import Attached, Attachment, Place
from ntf.attachments.storage import Stored
from ntf.attachments.tables import attachments
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.errors import NotFound

# Of a use `u` and its instance `i`.
_NOT_HIDDEN = f"(u.place <> '{Place.PRIVATE_COMMENT}' OR {SEES_PRIVATE})"
_FILE = sa.text(f"""
    {WITH_VISIBILITY}
    SELECT * FROM ntf.attachments a WHERE id = :id AND (
        uploader = :caller AND expires_at > :now OR EXISTS (
            SELECT FROM ntf.attachment_uses u,
            LATERAL (SELECT * FROM ntf.instances WHERE id = u.instance_id OFFSET 0) i
            WHERE u.attachment_id = a.id AND {_NOT_HIDDEN} AND {MAY_READ}))
""")
_OF_REQUEST = sa.text(f"""
    {WITH_VISIBILITY}
    SELECT a.*, u.revision, u.place FROM ntf.attachment_uses u,
    LATERAL (SELECT * FROM ntf.instances i WHERE id = :id AND {MAY_READ} OFFSET 0) i,
    LATERAL (SELECT * FROM ntf.attachments WHERE id = u.attachment_id OFFSET 0) a
    WHERE u.instance_id = :id AND {_NOT_HIDDEN}
    ORDER BY u.revision, a.created_at, a.id, u.place
""")


async def get_file(tx: Tx, caller: Caller, id: UUID) -> Stored:
    """Its uploader reads it until it is attached, and then whoever can read that request."""
    row = await tx.first(_FILE, viewer(tx, caller) | {"id": id, "caller": caller.name})
    if row is None:
        raise NotFound("There is no such file.")
    return _stored(row)


async def files_of(tx: Tx, caller: Caller, instance_id: UUID) -> list[Attached]:
    """Those that the caller may read, by revision. A file is listed in each one that has it."""
    rows = await tx.all(_OF_REQUEST, viewer(tx, caller) | {"id": instance_id})
    return [Attached.model_validate(row._mapping) for row in rows]


async def own_files(tx: Tx, caller: Caller, ids: Collection[UUID]) -> list[Attachment]:
    query = sa.select(attachments).where(attachments.c.id.in_(ids))
    rows = await tx.all(query.where(attachments.c.uploader == caller.name))
    return [_stored(row).file for row in rows]


async def all_files(tx: Tx) -> list[Stored]:
    """Of the whole tenant, for an operator."""
    query = sa.select(attachments).where(attachments.c.uploader.is_not(None))
    return [_stored(row) for row in await tx.all(query.order_by(attachments.c.id))]


def _stored(row: Row) -> Stored:
    return Stored(row.tenant, Attachment.model_validate(row._mapping), row.bucket)
