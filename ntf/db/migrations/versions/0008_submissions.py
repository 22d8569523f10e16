"""Submitting from a producer's own transaction, and modules' events."""

from ntf.db.migrations.helpers import create_tenant_table, run

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    create_tenant_table("producers", "role text NOT NULL, service text NOT NULL", key="role")
    create_tenant_table(
        "submitted_events",
        """
        id uuid NOT NULL,
        service text NOT NULL,
        event_id text NOT NULL,
        UNIQUE (tenant, service, event_id)
        """,
    )
    # These run as the owner, who sees every tenant's rows, so each statement names its tenant.
    for function in (
        _CALLING_SERVICE,
        _NESTED_PAST,
        _EVENT_FAULT,
        _SUBMIT_EVENT,
        _SUBMIT,
        _OUTCOME,
    ):
        run(function)
    run("""
        REVOKE ALL ON FUNCTION ntf.calling_service, ntf.nested_past, ntf.event_fault,
            ntf.submit_event, ntf.submit, ntf.outcome FROM PUBLIC;
        GRANT EXECUTE ON FUNCTION ntf.submit_event TO ntf_service;
    """)


_CALLING_SERVICE = """
    CREATE FUNCTION ntf.calling_service(tenant text) RETURNS text LANGUAGE plpgsql STABLE AS $$
    #variable_conflict use_variable
    DECLARE
        -- Under SECURITY DEFINER, current_user is the owner. These two are still the caller's.
        caller text := coalesce(nullif(current_setting('role'), 'none'), session_user);
        found_service text :=
            (SELECT p.service FROM ntf.producers p WHERE p.tenant = tenant AND p.role = caller);
    BEGIN
        IF found_service IS NULL THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('the role %I may not submit for the tenant %L', caller, tenant),
                HINT = 'An operator allows it with: ntf db grant ROLE --service NAME --tenant KEY';
        END IF;
        RETURN found_service;
    END $$
"""

_NESTED_PAST = """
    CREATE FUNCTION ntf.nested_past(value jsonb, levels integer) RETURNS boolean
    LANGUAGE sql STABLE AS $$
        SELECT jsonb_path_exists(value, format(
            'strict $.**{%s} ? (@.type() == "object" || @.type() == "array")', levels)::jsonpath)
    $$
"""

_EVENT_FAULT = r"""
    CREATE FUNCTION ntf.event_fault(body jsonb) RETURNS text LANGUAGE sql STABLE AS $$
        SELECT CASE
            WHEN body - '{id,type,data}'::text[] <> '{}'
                THEN 'an event has only the keys id, type and data'
            WHEN jsonb_typeof(body -> 'id') IS DISTINCT FROM 'string'
                OR length(body ->> 'id') NOT BETWEEN 1 AND 200
                THEN 'id: must be text of 1 to 200 characters'
            WHEN jsonb_typeof(body -> 'type') IS DISTINCT FROM 'string'
                OR body ->> 'type' COLLATE "C" !~ '^[a-z0-9][a-z0-9_.-]{0,63}$'
                THEN 'type: must match [a-z0-9][a-z0-9_.-]*, in at most 64 characters'
            WHEN starts_with(body ->> 'type', 'ntf.')
                THEN 'type: the prefix ntf. is kept for NTF''s own events'
            WHEN jsonb_typeof(body -> 'data') <> 'object'
                THEN 'data: must be an object'
            WHEN ntf.nested_past(body -> 'data', 16)
                THEN 'data: is over the limit of 16 levels deep'
            -- Measured as the API measures it, without the spaces that PostgreSQL prints.
            WHEN octet_length(body ->> 'data') > 65536 OR octet_length(
                regexp_replace(body ->> 'data', '("(?:[^"\\]|\\.)*")| ', '\1', 'g')) > 32768
                THEN 'data: is over the limit of 32 KB'
        END
    $$
"""

_SUBMIT_EVENT = """
    CREATE FUNCTION ntf.submit_event(service text, body jsonb)
    RETURNS TABLE (id uuid, duplicate boolean) LANGUAGE plpgsql AS $$
    #variable_conflict use_variable
    DECLARE
        new_id uuid := gen_random_uuid();
    BEGIN
        INSERT INTO ntf.submitted_events (id, service, event_id)
            VALUES (new_id, service, body ->> 'id') ON CONFLICT DO NOTHING;
        IF FOUND THEN
            INSERT INTO ntf.outbox (id, kind, service, body, created_at)
                VALUES (new_id, 'event', service, '{"data": {}}' || body, clock_timestamp());
            RETURN QUERY SELECT new_id, false;
        ELSE
            RETURN QUERY SELECT e.id, true FROM ntf.submitted_events e
                WHERE e.tenant = current_setting('ntf.tenant')
                  AND e.service = service AND e.event_id = body ->> 'id';
        END IF;
    END $$
"""

_SUBMIT = """
    CREATE FUNCTION ntf.submit(tenant text, kind text, body jsonb) RETURNS uuid
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    #variable_conflict use_variable
    DECLARE
        service text := ntf.calling_service(tenant);
        callers_scope text := current_setting('ntf.tenant', true);
        submitted uuid := gen_random_uuid();
        fault text := CASE
            WHEN kind IS NULL OR kind NOT IN ('approval', 'notification', 'cancel', 'event')
                THEN 'kind: must be approval, notification, cancel or event'
            WHEN jsonb_typeof(body) IS DISTINCT FROM 'object'
                THEN 'body: must be a JSON object'
            -- PostgreSQL can store these two, but the relay could not read them back.
            WHEN ntf.nested_past(body, 32)
                THEN 'body: is over the limit of 16 levels deep'
            WHEN body @? 'strict $.** ? (@.type() == "number" && @.abs() > 1e308)'
                THEN 'body: holds a number over the limit of 1e308'
            WHEN octet_length(body::text) > 1048576
                THEN 'body: is over the limit of 1 MiB'
            WHEN kind = 'event' THEN ntf.event_fault(body)
        END;
    BEGIN
        IF fault IS NOT NULL THEN
            RAISE invalid_parameter_value USING MESSAGE = fault;
        END IF;
        PERFORM set_config('ntf.tenant', tenant, true);
        IF kind = 'approval' THEN
            INSERT INTO ntf.outbox (id, kind, service, body, created_at)
                VALUES (submitted, kind, service, body, clock_timestamp());
        ELSIF kind = 'event' THEN
            submitted := (SELECT id FROM ntf.submit_event(service, body));
        ELSE
            submitted := (SELECT id FROM ntf.submit_notification(service, kind, body));
        END IF;
        PERFORM set_config('ntf.tenant', coalesce(callers_scope, ''), true);
        RETURN submitted;
    END $$
"""

_OUTCOME = """
    CREATE FUNCTION ntf.outcome(tenant text, id uuid) RETURNS jsonb
    LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    #variable_conflict use_variable
    DECLARE
        service text := ntf.calling_service(tenant);
        entry ntf.outbox;
    BEGIN
        SELECT * INTO entry FROM ntf.outbox o
            WHERE o.tenant = tenant AND o.id = id AND o.service = service;
        RETURN CASE entry.status
            WHEN 'PENDING' THEN '{"outcome": "PENDING"}'::jsonb
            WHEN 'PARKED' THEN jsonb_build_object('outcome', 'FAILED', 'detail', entry.error)
            ELSE coalesce(
                (SELECT jsonb_build_object('outcome', r.outcome, 'problems', r.problems)
                    FROM ntf.notice_requests r
                    WHERE r.tenant = tenant AND r.id = id AND r.service = service),
                (SELECT '{"outcome": "ACCEPTED"}'::jsonb FROM ntf.submitted_events e
                    WHERE e.tenant = tenant AND e.id = id AND e.service = service),
                entry.outcome || jsonb_build_object(
                    'outcome', CASE WHEN entry.outcome ? 'code' THEN 'REFUSED' ELSE 'ACCEPTED' END))
        END;
    END $$
"""
