"""Who added a task's holder, whom a task waits for, and the timeline's side of both."""

from ntf.db.migrations.helpers import run

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    run("""
        ALTER TABLE ntf.tasks ADD added_by text, ADD waiting_for text;
        ALTER TABLE ntf.timeline ADD added text;
    """)
