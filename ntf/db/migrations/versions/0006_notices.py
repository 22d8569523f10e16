"""Notice types, requests, notices, preferences, overrides and subscriptions."""

from ntf.db.migrations.helpers import create_tenant_table, run

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    _configuration()
    _requests()
    _notices()


def _configuration() -> None:
    run("""
        CREATE TABLE ntf.notice_types (
            key text PRIMARY KEY,
            definition jsonb NOT NULL,
            updated_at timestamptz NOT NULL
        );
        GRANT SELECT, INSERT, UPDATE ON ntf.notice_types TO ntf_service;
    """)
    create_tenant_table("disabled_notice_types", "type text NOT NULL", key="type")
    create_tenant_table(
        "notice_preferences", "person_id text NOT NULL, preferences jsonb NOT NULL", key="person_id"
    )
    create_tenant_table(
        "notice_overrides",
        """
        type text NOT NULL,
        locale text NOT NULL,
        wording jsonb NOT NULL,
        updated_at timestamptz NOT NULL
        """,
        key="type, locale",
    )
    create_tenant_table(
        "subscriptions",
        """
        id uuid NOT NULL,
        event_type text NOT NULL,
        notice_type text NOT NULL,
        recipients jsonb NOT NULL,
        condition text,
        created_at timestamptz NOT NULL DEFAULT now()
        """,
    )
    run("CREATE INDEX subscriptions_by_event ON ntf.subscriptions (tenant, event_type)")


def _requests() -> None:
    create_tenant_table(
        "notice_requests",
        """
        id uuid NOT NULL,
        service text NOT NULL,
        kind text NOT NULL,
        repeat_key text NOT NULL,
        type text,
        body jsonb,
        outcome text NOT NULL DEFAULT 'PENDING',
        problems jsonb NOT NULL DEFAULT '[]',
        notice_ids uuid[] NOT NULL DEFAULT '{}',
        mentions text[] NOT NULL DEFAULT '{}',
        replaces text,
        created_at timestamptz NOT NULL DEFAULT now(),
        settles_at timestamptz,
        UNIQUE (tenant, service, kind, repeat_key)
        """,
    )
    run("""
        CREATE INDEX notice_requests_replacing ON ntf.notice_requests (tenant, service, replaces)
            WHERE replaces IS NOT NULL;

        CREATE FUNCTION ntf.submit_notification(service text, kind text, body jsonb)
        RETURNS TABLE (id uuid, duplicate boolean) LANGUAGE plpgsql AS $$
        #variable_conflict use_variable
        DECLARE
            -- A version 7 UUID: 48 bits of milliseconds, then 12 of their fraction.
            micros bigint := extract(epoch FROM clock_timestamp()) * 1000000;
            new_id uuid := lpad(to_hex(micros / 1000), 12, '0') || '7'
                || lpad(to_hex(micros % 1000 * 4096 / 1000), 3, '0')
                || right(replace(gen_random_uuid()::text, '-', ''), 16);
            -- A request without a usable key is kept too, so that its refusal can be read.
            key text := CASE
                WHEN jsonb_typeof(body -> 'repeat_key') = 'string'
                    AND length(body ->> 'repeat_key') BETWEEN 1 AND 200
                THEN body ->> 'repeat_key' ELSE new_id::text END;
        BEGIN
            IF kind IS NULL OR kind NOT IN ('notification', 'cancel') THEN
                RAISE invalid_parameter_value USING MESSAGE = 'kind must be notification or cancel';
            END IF;
            INSERT INTO ntf.notice_requests (id, service, kind, repeat_key, type, body)
                VALUES (new_id, service, kind, key, left(body ->> 'type', 64),
                        coalesce(body, 'null'))
                ON CONFLICT DO NOTHING;
            IF FOUND THEN
                INSERT INTO ntf.outbox (id, kind, service, body)
                    VALUES (new_id, 'notification', service, '{}');
                RETURN QUERY SELECT new_id, false;
            ELSE
                -- The tenant is named because a SECURITY DEFINER caller sees every tenant's rows.
                RETURN QUERY SELECT r.id, true FROM ntf.notice_requests r
                    WHERE r.tenant = current_setting('ntf.tenant')
                      AND r.service = service AND r.kind = kind AND r.repeat_key = key;
            END IF;
        END $$;
        REVOKE ALL ON FUNCTION ntf.submit_notification FROM PUBLIC;
        GRANT EXECUTE ON FUNCTION ntf.submit_notification TO ntf_service;
    """)


def _notices() -> None:
    create_tenant_table(
        "notice_occurrences", "key uuid NOT NULL, request_id uuid NOT NULL", key="key"
    )
    create_tenant_table(
        "notices",
        """
        id uuid NOT NULL,
        request_id uuid NOT NULL,
        type text NOT NULL,
        category text NOT NULL,
        severity text NOT NULL,
        recipient text,
        actor text,
        subject text,
        task_id uuid,
        title text NOT NULL,
        body text NOT NULL,
        link text,
        actions jsonb NOT NULL DEFAULT '[]',
        locale text NOT NULL DEFAULT 'en',
        in_app boolean NOT NULL DEFAULT true,
        explanation jsonb NOT NULL DEFAULT '[]',
        collapse_key uuid,
        collapsed_count integer NOT NULL DEFAULT 0,
        collapsed uuid[] NOT NULL DEFAULT '{}',
        created_at timestamptz NOT NULL DEFAULT now(),
        expires_at timestamptz NOT NULL,
        read_at timestamptz,
        archived_at timestamptz,
        withdrawn_at timestamptz,
        withdrawn_reason text,
        CONSTRAINT notices_recipient_check CHECK (recipient IS NOT NULL OR tenant = 'system')
        """,
    )
    run("""
        CREATE INDEX notices_listed ON ntf.notices (tenant, recipient, id)
            WHERE in_app AND withdrawn_at IS NULL;
        CREATE INDEX notices_unread ON ntf.notices (tenant, recipient, expires_at)
            WHERE in_app AND withdrawn_at IS NULL AND read_at IS NULL AND archived_at IS NULL;
        CREATE INDEX notices_of_task ON ntf.notices (tenant, task_id)
            WHERE task_id IS NOT NULL AND withdrawn_at IS NULL;
        CREATE INDEX notices_collapsing ON ntf.notices (tenant, collapse_key, created_at)
            WHERE collapse_key IS NOT NULL;

        CREATE FUNCTION ntf.wake_centre() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            PERFORM pg_notify('ntf_centre', NEW.tenant || '/' || coalesce(NEW.recipient, ''));
            RETURN NULL;
        END $$;
        CREATE TRIGGER wake_centre AFTER INSERT OR UPDATE ON ntf.notices
            FOR EACH ROW WHEN (NEW.in_app) EXECUTE FUNCTION ntf.wake_centre();
    """)
