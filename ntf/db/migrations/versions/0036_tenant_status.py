"""Suspending a tenant, and deleting one."""

from ntf.db.migrations.helpers import create_definer_function, run

revision = "0036"
down_revision = "0035"


def upgrade() -> None:
    run("""
        ALTER TABLE ntf.tenants
            ADD status text NOT NULL DEFAULT 'ACTIVE',
            ADD suspended_at timestamptz;
        DROP FUNCTION ntf.enter_tenant, ntf.tenant_keys, ntf.outbox_due,
            ntf.tenants_with_open_work, ntf.backlog;
    """)
    for script in (_ENTERING, _CALLING_SERVICE, _DELETE_ROWS):
        run(script)
    create_definer_function(
        "list_tenants()",
        "TABLE (key text, name text, status text, suspended_at timestamptz)",
        "SELECT tenant, name, status, suspended_at FROM ntf.tenants",
    )
    create_definer_function(
        "tenant_keys()", "SETOF text", "SELECT tenant FROM ntf.tenants WHERE status <> 'DELETING'"
    )
    _look_only_at_active_tenants()


def _look_only_at_active_tenants() -> None:
    """The relay, repair and the metrics. Otherwise as they were."""
    create_definer_function(
        "outbox_due()",
        "TABLE (tenant text, kind text)",
        """
        SELECT DISTINCT tenant, kind FROM ntf.outbox
        WHERE status = 'PENDING' AND available_at <= now()
          AND tenant NOT IN (SELECT tenant FROM ntf.tenants WHERE status <> 'ACTIVE')
        """,
    )
    create_definer_function(
        "tenants_with_open_work()",
        "SETOF text",
        """
        SELECT tenant FROM ntf.tenants t WHERE status = 'ACTIVE' AND (
            EXISTS (SELECT FROM ntf.instances WHERE tenant = t.tenant AND needs_workflow OFFSET 0)
            OR EXISTS (
                SELECT FROM ntf.deliveries WHERE tenant = t.tenant AND finished_at IS NULL OFFSET 0)
        )
        """,
    )
    create_definer_function(
        "backlog(moment timestamptz, recent_id uuid, only_tenant text)",
        """TABLE (
            measure text, channel text, status text, total bigint, marked bigint, oldest timestamptz
        )""",
        """
        SELECT measure, channel, status, count(*), count(*) FILTER (WHERE marked), min(since)
        FROM (SELECT tenant FROM ntf.tenants WHERE status = 'ACTIVE') t, LATERAL (
            SELECT 'outbox_due', NULL, NULL, false, available_at FROM ntf.outbox
            WHERE tenant = t.tenant AND status = 'PENDING' AND available_at <= moment
            UNION ALL
            SELECT 'outbox_parked', NULL, NULL, false, NULL FROM ntf.outbox
            WHERE tenant = t.tenant AND status = 'PARKED'
            UNION ALL
            SELECT 'open_instances', NULL, status, stuck, NULL FROM ntf.instances
            WHERE tenant = t.tenant AND needs_workflow AND closed_at IS NULL
            UNION ALL
            SELECT 'failed_handlers', NULL, NULL, false, NULL FROM ntf.instances
            WHERE tenant = t.tenant AND handler_failed
            UNION ALL
            SELECT 'due_deliveries', channel, NULL, not_before <= moment, NULL FROM ntf.deliveries
            WHERE tenant = t.tenant AND finished_at IS NULL
            UNION ALL
            SELECT 'retrying_deliveries', channel, NULL, false, NULL FROM ntf.deliveries
            WHERE tenant = t.tenant AND finished_at IS NULL AND status = 'PENDING' AND attempts > 0
            UNION ALL
            SELECT 'recent_deliveries', channel, status, false, NULL FROM ntf.deliveries
            WHERE tenant = t.tenant AND id >= recent_id
            OFFSET 0
        ) AS work (measure, channel, status, marked, since)
        WHERE only_tenant IS NULL OR t.tenant = only_tenant
        GROUP BY measure, channel, status
        """,
    )


# Every transaction in a tenant shares this lock, and reads the status after taking it. So once
# the status has changed and the lock is free, nobody is at work under the old status.
_ENTERING = """
    CREATE FUNCTION ntf.tenant_lock(key text) RETURNS bigint LANGUAGE sql IMMUTABLE
        RETURN hashtextextended(key, 2);

    CREATE FUNCTION ntf.enter_tenant(key text)
    RETURNS TABLE (now timestamptz, name text, settings text, later_channels text[], status text)
    LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM set_config('ntf.tenant', key, true),
            pg_advisory_xact_lock_shared(ntf.tenant_lock(key));
        RETURN QUERY SELECT clock_timestamp(), t.name, t.settings::text, t.later_channels, t.status
            FROM ntf.tenants t WHERE t.tenant = key;
    END $$;

    -- The first release takes this error for an outage, so it changes nothing and loses nothing.
    CREATE OR REPLACE FUNCTION ntf.enter(key text)
    RETURNS TABLE (now timestamptz, name text, settings text) LANGUAGE plpgsql AS $$
    DECLARE
        entered record;
    BEGIN
        FOR entered IN SELECT * FROM ntf.enter_tenant(key) LOOP
            IF entered.status <> 'ACTIVE' THEN
                RAISE lock_not_available USING MESSAGE = 'This tenant is suspended.';
            END IF;
            RETURN QUERY SELECT entered.now, entered.name, entered.settings;
        END LOOP;
    END $$;
"""

# A suspended tenant still takes submissions: refusing would undo the producer's own work.
_CALLING_SERVICE = """
    CREATE OR REPLACE FUNCTION ntf.calling_service(tenant text) RETURNS text LANGUAGE plpgsql AS $$
    #variable_conflict use_variable
    DECLARE
        -- Under SECURITY DEFINER, current_user is the owner. These two are still the caller's.
        caller text := coalesce(nullif(current_setting('role'), 'none'), session_user);
        found_service text;
    BEGIN
        PERFORM pg_advisory_xact_lock_shared(ntf.tenant_lock(tenant));
        found_service :=
            (SELECT p.service FROM ntf.producers p WHERE p.tenant = tenant AND p.role = caller);
        IF found_service IS NULL THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('the role %I may not submit for the tenant %L', caller, tenant),
                HINT = 'An operator allows it with: ntf db grant ROLE --service NAME --tenant KEY';
        ELSIF (SELECT status FROM ntf.tenants t WHERE t.tenant = tenant) = 'DELETING' THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('the tenant %L is being deleted', tenant);
        END IF;
        RETURN found_service;
    END $$
"""

# The service itself may not delete from the timeline or the comments.
_DELETE_ROWS = """
    CREATE FUNCTION ntf.delete_tenant_rows(table_name text, at_most integer) RETURNS bigint
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    DECLARE
        key text := current_setting('ntf.tenant');
        deleted bigint;
    BEGIN
        IF NOT EXISTS (SELECT FROM ntf.tenants WHERE tenant = key AND status = 'DELETING') THEN
            RAISE insufficient_privilege USING MESSAGE = 'this tenant is not being deleted';
        END IF;
        EXECUTE format(
            'DELETE FROM ntf.%1$I WHERE tenant = $1
             AND ctid = ANY(ARRAY(SELECT ctid FROM ntf.%1$I WHERE tenant = $1 LIMIT $2))',
            table_name) USING key, at_most;
        GET DIAGNOSTICS deleted = ROW_COUNT;
        RETURN deleted;
    END $$;
    REVOKE ALL ON FUNCTION ntf.delete_tenant_rows FROM PUBLIC;
    GRANT EXECUTE ON FUNCTION ntf.delete_tenant_rows TO ntf_service;
"""
