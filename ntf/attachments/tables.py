"""Files, their bytes, and where they are attached."""

import sqlalchemy as sa

from ntf.db.base import Timestamp, optional, required, tenant_table

attachments = tenant_table(
    "attachments",
    required("id", sa.Uuid),
    required("name"),
    required("size", sa.Integer),
    required("sha256"),
    required("media_type"),
    optional("uploader"),  # null once discarded: the row then only says what to delete
    optional("bucket"),  # null if the bytes are in `attachment_parts`
    required("created_at", Timestamp),
    optional("expires_at", Timestamp),  # null once attached
    sa.Index(
        "attachments_unattached",
        "tenant",
        "uploader",
        postgresql_where=sa.text("expires_at IS NOT NULL"),
    ),
)

attachment_parts = tenant_table(
    "attachment_parts",
    required("attachment_id", sa.Uuid),
    required("number", sa.Integer),
    required("content", sa.LargeBinary),
    key=("attachment_id", "number"),
)

attachment_uses = tenant_table(
    "attachment_uses",
    required("instance_id", sa.Uuid),
    required("revision", sa.Integer),
    required("place"),
    required("attachment_id", sa.Uuid),
    sa.Index("attachment_uses_by_file", "tenant", "attachment_id"),
    key=("instance_id", "revision", "place", "attachment_id"),
)
