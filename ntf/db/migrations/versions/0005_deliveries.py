"""Deliveries."""

from ntf.db.migrations.helpers import create_tenant_table, run

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    create_tenant_table(
        "deliveries",
        """
        id uuid NOT NULL,
        channel text NOT NULL,
        type text NOT NULL,
        notice_id uuid,
        person_id text,
        endpoint_id uuid,
        message_id uuid,
        content jsonb,
        status text NOT NULL,
        reason text,
        attempts integer NOT NULL DEFAULT 0,
        provider text,
        reference text,
        progress text,
        memo jsonb,
        batch uuid,
        digest boolean NOT NULL DEFAULT false,
        not_before timestamptz NOT NULL,
        expires_at timestamptz,
        lease uuid,
        leased_until timestamptz,
        cancel_reason text,
        events jsonb NOT NULL DEFAULT '[]',
        created_at timestamptz NOT NULL,
        finished_at timestamptz,
        replayed_at timestamptz,
        CHECK ((finished_at IS NULL) = (status IN ('PENDING', 'SENDING')))
        """,
    )
    run("""
        CREATE UNIQUE INDEX deliveries_by_notice ON ntf.deliveries (tenant, notice_id, channel)
            WHERE notice_id IS NOT NULL;
        CREATE INDEX deliveries_by_endpoint ON ntf.deliveries (tenant, endpoint_id, id)
            WHERE endpoint_id IS NOT NULL;
        CREATE INDEX deliveries_of_digest ON ntf.deliveries (tenant, reference) WHERE digest;
        CREATE INDEX deliveries_unfinished ON ntf.deliveries (tenant, batch)
            WHERE finished_at IS NULL;

        CREATE FUNCTION ntf.refuse_reopening() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            RAISE check_violation USING MESSAGE = 'a final delivery status never changes';
        END $$;
        CREATE TRIGGER refuse_reopening BEFORE UPDATE OF status ON ntf.deliveries FOR EACH ROW
            WHEN (OLD.finished_at IS NOT NULL AND NEW.status <> OLD.status)
            EXECUTE FUNCTION ntf.refuse_reopening();

        CREATE FUNCTION ntf.with_event(events jsonb, event jsonb) RETURNS jsonb
        LANGUAGE sql IMMUTABLE AS $$
            SELECT CASE
                WHEN event IS NULL THEN events
                WHEN jsonb_array_length(events) < 50 THEN events || event
                ELSE (events - 0) || event
            END
        $$;
    """)
