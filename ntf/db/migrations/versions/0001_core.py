"""The service's role, tenants and the outbox."""

from ntf.db.migrations.helpers import create_definer_function, create_tenant_table, run

revision = "0001"
down_revision = None


def upgrade() -> None:
    run("""
        DO $$ BEGIN
            IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'ntf_service') THEN
                CREATE ROLE ntf_service NOLOGIN;
                GRANT ntf_service TO CURRENT_USER;
            END IF;
        END $$;
        GRANT USAGE ON SCHEMA ntf TO ntf_service;
        GRANT SELECT ON ntf.alembic_version TO ntf_service;
    """)
    create_tenant_table(
        "tenants",
        """
        name text NOT NULL,
        settings jsonb NOT NULL DEFAULT '{}',
        created_at timestamptz NOT NULL DEFAULT now()
        """,
        key="",
    )
    create_definer_function("tenant_keys()", "SETOF text", "SELECT tenant FROM ntf.tenants")
    run("""
        INSERT INTO ntf.tenants (tenant, name) VALUES ('system', 'System');

        CREATE FUNCTION ntf.enter(key text)
        RETURNS TABLE (now timestamptz, name text, settings text) LANGUAGE plpgsql AS $$
        BEGIN
            PERFORM set_config('ntf.tenant', key, true);
            RETURN QUERY SELECT clock_timestamp(), t.name, t.settings::text
                FROM ntf.tenants t WHERE t.tenant = key;
        END $$;
    """)

    create_tenant_table(
        "outbox",
        """
        id uuid NOT NULL,
        kind text NOT NULL,
        service text,
        body jsonb NOT NULL,
        status text NOT NULL DEFAULT 'PENDING',
        attempts integer NOT NULL DEFAULT 0,
        error text,
        outcome jsonb,
        created_at timestamptz NOT NULL DEFAULT now(),
        available_at timestamptz NOT NULL DEFAULT now()
        """,
    )
    run("""
        CREATE INDEX outbox_pending ON ntf.outbox (tenant, kind, available_at)
            WHERE status = 'PENDING';
        CREATE INDEX outbox_parked ON ntf.outbox (tenant, id) WHERE status = 'PARKED';

        CREATE FUNCTION ntf.wake_relay() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            PERFORM pg_notify('ntf_outbox', NEW.tenant || '/' || NEW.kind);
            RETURN NULL;
        END $$;
        CREATE TRIGGER wake_relay AFTER INSERT ON ntf.outbox
            FOR EACH ROW EXECUTE FUNCTION ntf.wake_relay();
    """)
    create_definer_function(
        "outbox_due()",
        "TABLE (tenant text, kind text)",
        """
        SELECT DISTINCT tenant, kind FROM ntf.outbox
        WHERE status = 'PENDING' AND available_at <= now()
        """,
    )
