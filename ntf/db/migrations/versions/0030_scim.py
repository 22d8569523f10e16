"""The users and groups that an identity provider sends, and what is made of them."""

from ntf.db.migrations.helpers import create_tenant_table, run

revision = "0030"
down_revision = "0029"

_TIMES = "created_at timestamptz NOT NULL, updated_at timestamptz NOT NULL"


def upgrade() -> None:
    create_tenant_table("scim_settings", "settings jsonb NOT NULL", key="")
    create_tenant_table(
        "scim_users",
        f"""
        id text NOT NULL, person_id text NOT NULL, user_name text NOT NULL, external_id text,
        employee_number text, resource jsonb NOT NULL, granted jsonb NOT NULL DEFAULT '[]', {_TIMES}
        """,
    )
    create_tenant_table(
        "scim_groups",
        f"""
        id text NOT NULL, name text NOT NULL, external_id text,
        roles jsonb NOT NULL DEFAULT '[]', {_TIMES}
        """,
    )
    create_tenant_table(
        "scim_members", "group_id text NOT NULL, person_id text NOT NULL", key="group_id, person_id"
    )
    create_tenant_table(
        "scim_pending",
        """
        person_id text NOT NULL, field text NOT NULL, value text NOT NULL, key text NOT NULL,
        reason text NOT NULL
        """,
        key="person_id, field",
    )
    run("""
        CREATE UNIQUE INDEX scim_users_by_person ON ntf.scim_users (tenant, person_id);
        CREATE UNIQUE INDEX scim_users_by_name ON ntf.scim_users (tenant, user_name);
        CREATE INDEX scim_users_by_external_id ON ntf.scim_users (tenant, external_id);
        CREATE INDEX scim_users_by_number ON ntf.scim_users (tenant, employee_number);
        CREATE INDEX scim_members_by_person ON ntf.scim_members (tenant, person_id);
        CREATE INDEX scim_pending_by_key ON ntf.scim_pending (tenant, key);
        CREATE INDEX scim_pending_by_reason ON ntf.scim_pending (tenant, reason);
    """)
    # As for `people`: a first sync comes before the statistics know the tenant.
    for table in ("scim_users", "scim_members", "scim_pending"):
        run(f"""
            ALTER POLICY tenant ON ntf.{table}
                USING (tenant = (SELECT current_setting('ntf.tenant', true)));
            ALTER TABLE ntf.{table} ALTER tenant SET (n_distinct = 10);
        """)
