"""Counts the changes to a sign-in provider's secret, which no form or ETag may show."""

from ntf.db.migrations.helpers import run

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    run("ALTER TABLE ntf.oidc_providers ADD secrets_version integer NOT NULL DEFAULT 1")
