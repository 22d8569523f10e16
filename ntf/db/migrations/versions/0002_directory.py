"""People, their roles and tokens, and the audit log."""

from ntf.db.migrations.helpers import create_tenant_table, run

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    create_tenant_table(
        "people",
        """
        id text NOT NULL,
        name text NOT NULL,
        email text,
        phone text,
        manager_id text,
        department text,
        location text,
        timezone text,
        locale text,
        status text NOT NULL DEFAULT 'ACTIVE'
        """,
    )
    create_tenant_table(
        "grants",
        """
        person_id text NOT NULL,
        role text NOT NULL,
        location text NOT NULL DEFAULT '',
        department text NOT NULL DEFAULT ''
        """,
        key="person_id, role, location, department",
    )
    create_tenant_table("departments", "key text NOT NULL, name text, head_id text", key="key")
    create_tenant_table("projects", "key text NOT NULL, name text, manager_id text", key="key")
    create_tenant_table("calendars", "location text NOT NULL, calendar jsonb NOT NULL", "location")
    create_tenant_table(
        "tokens",
        """
        id uuid NOT NULL,
        hash bytea NOT NULL,
        person_id text,
        service text,
        roles text[] NOT NULL DEFAULT '{}',
        created_at timestamptz NOT NULL DEFAULT now(),
        expires_at timestamptz,
        revoked_at timestamptz,
        UNIQUE (tenant, hash)
        """,
    )
    create_tenant_table(
        "audit",
        """
        id uuid NOT NULL,
        at timestamptz NOT NULL,
        actor text NOT NULL,
        action text NOT NULL,
        target text NOT NULL,
        details jsonb NOT NULL
        """,
    )
    create_tenant_table(
        "stored_answers",
        """
        key bytea NOT NULL,
        fingerprint bytea NOT NULL,
        answer text NOT NULL,
        created_at timestamptz NOT NULL
        """,
        key="key",
    )
    run("""
        CREATE INDEX people_by_manager ON ntf.people (tenant, manager_id);
        CREATE INDEX grants_by_role ON ntf.grants (tenant, role);
    """)
