"""A tenant's logo."""

from ntf.db.migrations.helpers import create_tenant_table

revision = "0035"
down_revision = "0034"


def upgrade() -> None:
    create_tenant_table(
        "logos",
        "version text NOT NULL, width int NOT NULL, height int NOT NULL, png bytea NOT NULL",
        key="",
    )
