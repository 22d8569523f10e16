"""Channel set-up, usage, suppressions, devices, phone numbers and providers' reports."""

from ntf.db.migrations.helpers import create_tenant_table, run

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    create_tenant_table(
        "channel_setups",
        "channel text NOT NULL, accounts jsonb NOT NULL, monthly_cap integer",
        key="channel",
    )
    create_tenant_table(
        "channel_alerts",
        """
        channel text NOT NULL,
        account text NOT NULL,
        reason text NOT NULL,
        at timestamptz NOT NULL
        """,
        key="channel, account",
    )
    create_tenant_table(
        "channel_usage",
        """
        month date NOT NULL,
        channel text NOT NULL,
        messages integer NOT NULL,
        units integer NOT NULL
        """,
        key="month, channel",
    )
    create_tenant_table(
        "suppressions",
        """
        id uuid NOT NULL,
        channel text NOT NULL,
        address text NOT NULL,
        reason text NOT NULL,
        created_at timestamptz NOT NULL,
        expires_at timestamptz,
        UNIQUE (tenant, address, channel)
        """,
    )
    create_tenant_table(
        "devices",
        """
        id uuid NOT NULL,
        person_id text NOT NULL,
        token text NOT NULL,
        platform text,
        name text,
        registered_at timestamptz NOT NULL,
        UNIQUE (tenant, token)
        """,
    )
    run("CREATE INDEX devices_by_person ON ntf.devices (tenant, person_id)")
    create_tenant_table(
        "phones",
        """
        person_id text NOT NULL,
        verified_number text,
        whatsapp_number text,
        code_hash bytea,
        tries_left integer NOT NULL DEFAULT 0,
        codes_sent_at timestamptz[] NOT NULL DEFAULT '{}'
        """,
        key="person_id",
    )
    create_tenant_table(
        "awaited_receipts",
        """
        reference text NOT NULL,
        channel text NOT NULL,
        account text NOT NULL,
        message_id text NOT NULL,
        address text NOT NULL,
        due_at timestamptz NOT NULL
        """,
        key="reference",
    )
    create_tenant_table(
        "message_reports",
        "reference text NOT NULL, rank smallint NOT NULL, at timestamptz NOT NULL",
        key="reference",
    )
