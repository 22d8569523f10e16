"""Tasks in chat: people's accounts there, the messages sent, and which types hide their fields."""

from ntf.db.migrations.helpers import create_tenant_table, run

revision = "0031"
down_revision = "0030"


def upgrade() -> None:
    create_tenant_table(
        "chat_contacts",
        """
        person_id text NOT NULL,
        channel text NOT NULL,
        workspace text NOT NULL,
        address text NOT NULL,
        user_id text NOT NULL,
        conversation text NOT NULL
        """,
        key="person_id, channel, workspace",
    )
    create_tenant_table(
        "chat_messages",
        """
        id uuid NOT NULL,
        channel text NOT NULL,
        account text NOT NULL,
        reference text NOT NULL,
        person_id text NOT NULL,
        address text NOT NULL,
        task_id uuid NOT NULL,
        instance_id uuid NOT NULL,
        delivery_id uuid,
        shown text,
        settled boolean NOT NULL DEFAULT false,
        failures integer NOT NULL DEFAULT 0,
        held_until timestamptz,
        created_at timestamptz NOT NULL DEFAULT now(),
        UNIQUE (tenant, reference, channel)
        """,
    )
    create_tenant_table("chat_hidden_fields", "request_type text NOT NULL", key="request_type")
    run("""
        CREATE INDEX chat_contacts_by_user ON ntf.chat_contacts (tenant, user_id);
        CREATE INDEX chat_messages_by_instance ON ntf.chat_messages (tenant, instance_id);
        CREATE INDEX chat_messages_live ON ntf.chat_messages (tenant, task_id) WHERE NOT settled;
    """)
