"""Webhook endpoints."""

from ntf.db.migrations.helpers import create_tenant_table

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    create_tenant_table(
        "webhook_endpoints",
        """
        id uuid NOT NULL,
        url text NOT NULL,
        description text,
        event_types text[] NOT NULL,
        secret text NOT NULL,
        old_secrets jsonb NOT NULL DEFAULT '[]',
        disabled_reason text,
        failing_since timestamptz,
        last_failed_at timestamptz,
        created_at timestamptz NOT NULL
        """,
    )
