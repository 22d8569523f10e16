"""Keeps the first release's processes from misreading channels that it did not have."""

from ntf.db.migrations.helpers import run

revision = "0028"
down_revision = "0027"


def upgrade() -> None:
    run("""
        CREATE FUNCTION ntf.enter_tenant(key text)
        RETURNS TABLE (now timestamptz, name text, settings text) LANGUAGE plpgsql AS $$
        BEGIN
            PERFORM set_config('ntf.tenant', key, true);
            RETURN QUERY SELECT clock_timestamp(), t.name, t.settings::text
                FROM ntf.tenants t WHERE t.tenant = key;
        END $$;

        CREATE FUNCTION ntf.without_later_channels(settings jsonb) RETURNS jsonb
        LANGUAGE sql IMMUTABLE AS $$
            SELECT jsonb_set(settings, '{channels.enabled}', jsonb_path_query_array(
                settings,
                '$."channels.enabled"[*] ? (@ like_regex "^(IN_APP|EMAIL|PUSH|SMS|WHATSAPP)$")'
            ), false)
        $$;

        -- Only the first release calls this. One unknown name would shut it out of the tenant.
        CREATE OR REPLACE FUNCTION ntf.enter(key text)
        RETURNS TABLE (now timestamptz, name text, settings text) LANGUAGE sql AS $$
            SELECT e.now, e.name, ntf.without_later_channels(e.settings::jsonb)::text
            FROM ntf.enter_tenant(key) e
        $$;

        -- Raises the passing error of `require_format` for a process that names no format.
        CREATE FUNCTION ntf.require_channels() RETURNS boolean
        LANGUAGE plpgsql STABLE COST 1000 AS $$
        BEGIN
            RETURN CASE
                WHEN EXISTS (
                    SELECT FROM ntf.tenants WHERE settings <> ntf.without_later_channels(settings))
                THEN ntf.require_format(2::smallint) ELSE true
            END;
        END $$;

        -- It would plan notices without those channels, and save the settings without them.
        CREATE POLICY channels ON ntf.outbox AS RESTRICTIVE FOR UPDATE TO ntf_service USING (
            current_setting('ntf.format', true) <> '' OR kind NOT IN ('event', 'notification')
            OR ntf.require_channels());
        CREATE POLICY channels ON ntf.tenants AS RESTRICTIVE FOR UPDATE TO ntf_service USING (
            current_setting('ntf.format', true) <> '' OR ntf.require_channels());
    """)
