"""A timeline reason's template and arguments, from which the console translates it."""

from ntf.db.migrations.helpers import run

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    run("""
        ALTER TABLE ntf.timeline ADD phrase jsonb;
        GRANT UPDATE (phrase) ON ntf.timeline TO ntf_service;
    """)
