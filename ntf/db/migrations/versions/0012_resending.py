"""Room for a message that is sent again, and an index to count dead letters."""

from ntf.db.migrations.helpers import run

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    # The old index goes last, since dropping it keeps readers out until the commit.
    run("""
        CREATE INDEX deliveries_dead_letters ON ntf.deliveries (tenant, endpoint_id)
            WHERE endpoint_id IS NOT NULL AND status = 'FAILED' AND replayed_at IS NULL;
        CREATE UNIQUE INDEX deliveries_by_notice_new
            ON ntf.deliveries (tenant, notice_id, channel, coalesce(replayed_at, 'infinity'))
            WHERE notice_id IS NOT NULL;
        DROP INDEX ntf.deliveries_by_notice;
        ALTER INDEX ntf.deliveries_by_notice_new RENAME TO deliveries_by_notice;
    """)
