"""Work that follows its answer: the people below a manager, and the tenants with receipts due."""

from ntf.db.migrations.helpers import create_definer_function, run

revision = "0038"
down_revision = "0037"


def upgrade() -> None:
    # Where nearly everyone has one manager, the planner expects `=` to match them all, and reads
    # the whole tenant for each person. It takes a range with unknown ends to be narrow.
    run("""
        CREATE OR REPLACE FUNCTION ntf.people_below(managers text[]) RETURNS SETOF text
        LANGUAGE sql STABLE ROWS 100 SET enable_seqscan = off AS $$
            WITH RECURSIVE below (id) AS (
                SELECT id FROM ntf.people WHERE manager_id = ANY(managers)
                UNION SELECT unnest(ARRAY(
                    SELECT id FROM ntf.people WHERE manager_id BETWEEN below.id AND below.id))
                FROM below
            )
            SELECT id FROM below
        $$
    """)
    create_definer_function(
        "tenants_with_receipts_due()",
        "SETOF text",
        """
        SELECT tenant FROM ntf.tenants WHERE status <> 'DELETING'
          AND tenant IN (SELECT tenant FROM ntf.awaited_receipts WHERE due_at <= now())
        """,
    )
