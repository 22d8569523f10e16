"""A revision's former title, the mark of an erased comment, and finding an alert to withdraw."""

from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE ntf.timeline ADD former_title text, ADD comment_erased boolean;
        GRANT UPDATE (former_title, comment_erased) ON ntf.timeline TO ntf_service;

        CREATE INDEX notices_alerting ON ntf.notices (tenant, subject)
            WHERE category = 'SYSTEM' AND withdrawn_at IS NULL;
    """)
