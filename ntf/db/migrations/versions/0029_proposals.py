"""Changes that wait for a second admin, and who issued each key and token."""

from ntf.db.migrations.helpers import create_tenant_table, run

revision = "0029"
down_revision = "0028"


def upgrade() -> None:
    create_tenant_table(
        "proposals",
        """
        instance_id uuid NOT NULL, created_by text NOT NULL, service text, changes json NOT NULL,
        timetables jsonb NOT NULL, finished_at timestamptz, result jsonb
        """,
        key="instance_id",
    )
    # The audit log knows who issued those that are in use already.
    run("""
        ALTER TABLE ntf.tokens ADD issued_by text[];
        UPDATE ntf.tokens t SET issued_by = ARRAY[a.actor] FROM ntf.audit a
        WHERE a.tenant = t.tenant AND a.target = t.id::text AND a.actor <> 'operator'
          AND a.action IN ('key.issued', 'token.issued')
          AND t.revoked_at IS NULL AND (t.expires_at IS NULL OR t.expires_at > now());
        UPDATE ntf.tokens t SET issued_by = t.issued_by || k.people FROM (
            SELECT tenant, service, array_agg(DISTINCT issued_by[1]) AS people FROM ntf.tokens
            WHERE service IS NOT NULL AND issued_by IS NOT NULL GROUP BY tenant, service
        ) k WHERE k.tenant = t.tenant AND t.issued_by[1] = 'service:' || k.service;
    """)
