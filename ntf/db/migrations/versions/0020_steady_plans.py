"""Look-ups that use the right index while PostgreSQL's statistics are behind."""

from ntf.db.migrations.helpers import run

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    # The planner takes a tenant that its statistics lack for one row. Every index begins with the
    # tenant, so any of them then seems as good as the right one, and each look-up reads the whole
    # tenant. The subquery hides which tenant it is, and n_distinct says to assume a large one.
    for table in ("people", "instances", "tasks"):
        run(f"""
            ALTER POLICY tenant ON ntf.{table}
                USING (tenant = (SELECT current_setting('ntf.tenant', true)));
            ALTER TABLE ntf.{table} ALTER tenant SET (n_distinct = 10);
        """)
    # One look-up for each person found, where a join would scan `people` for each level.
    run("""
        CREATE FUNCTION ntf.people_below(managers text[]) RETURNS SETOF text
        LANGUAGE sql STABLE ROWS 100 SET enable_seqscan = off AS $$
            WITH RECURSIVE below (id) AS (
                SELECT id FROM ntf.people WHERE manager_id = ANY(managers)
                UNION SELECT unnest(ARRAY(SELECT id FROM ntf.people WHERE manager_id = below.id))
                FROM below
            )
            SELECT id FROM below
        $$;
        REVOKE ALL ON FUNCTION ntf.people_below FROM PUBLIC;
        GRANT EXECUTE ON FUNCTION ntf.people_below TO ntf_service;
    """)
