"""Signing in to the console."""

from ntf.db.migrations.helpers import create_tenant_table

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    create_tenant_table(
        "sign_in_links",
        """
        hash bytea NOT NULL,
        person_id text NOT NULL,
        created_at timestamptz NOT NULL,
        used_at timestamptz
        """,
        key="hash",
    )
    create_tenant_table(
        "oidc_providers",
        """
        issuer text NOT NULL,
        client_id text NOT NULL,
        sealed_secret text NOT NULL,
        label text NOT NULL,
        person_claim text
        """,
        key="",
    )
