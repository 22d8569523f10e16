"""Attached files."""

from ntf.db.migrations.helpers import create_tenant_table, run

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    create_tenant_table(
        "attachments",
        """
        id uuid NOT NULL,
        name text NOT NULL,
        size integer NOT NULL,
        sha256 text NOT NULL,
        media_type text NOT NULL,
        uploader text,
        bucket text,
        created_at timestamptz NOT NULL,
        expires_at timestamptz
        """,
    )
    create_tenant_table(
        "attachment_parts",
        "attachment_id uuid NOT NULL, number integer NOT NULL, content bytea NOT NULL",
        key="attachment_id, number",
    )
    create_tenant_table(
        "attachment_uses",
        """
        instance_id uuid NOT NULL,
        revision integer NOT NULL,
        place text NOT NULL,
        attachment_id uuid NOT NULL
        """,
        key="instance_id, revision, place, attachment_id",
    )
    run("""
        CREATE INDEX attachments_unattached ON ntf.attachments (tenant, uploader)
            WHERE expires_at IS NOT NULL;
        CREATE INDEX attachment_uses_by_file ON ntf.attachment_uses (tenant, attachment_id);
        -- Photos and PDFs are compressed already, so trying again would only cost time.
        ALTER TABLE ntf.attachment_parts ALTER content SET STORAGE EXTERNAL;
    """)
