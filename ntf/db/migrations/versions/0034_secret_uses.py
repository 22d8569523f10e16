"""When each secret was last in use, so that a rotation knows when the old one can go."""

from ntf.db.migrations.helpers import run

revision = "0034"
down_revision = "0033"


def upgrade() -> None:
    run("""
        CREATE TABLE ntf.secret_uses (fingerprint text PRIMARY KEY, used_at timestamptz NOT NULL);
        GRANT SELECT, INSERT, UPDATE, DELETE ON ntf.secret_uses TO ntf_service;
    """)
