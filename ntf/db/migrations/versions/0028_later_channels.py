"""Room for channels that the first release lacks, out of its processes' way."""

from ntf.db.migrations.helpers import run

revision = "0028"
down_revision = "0027"


def upgrade() -> None:
    run("""
        ALTER TABLE ntf.tenants ADD later_channels text[] NOT NULL DEFAULT '{}';

        -- The first release goes on calling `enter`, whose result cannot change under it.
        CREATE FUNCTION ntf.enter_tenant(key text)
        RETURNS TABLE (now timestamptz, name text, settings text, later_channels text[])
        LANGUAGE plpgsql AS $$
        BEGIN
            PERFORM set_config('ntf.tenant', key, true);
            RETURN QUERY SELECT clock_timestamp(), t.name, t.settings::text, t.later_channels
                FROM ntf.tenants t WHERE t.tenant = key;
        END $$;

        -- Raises the passing error of `require_format` for a process that names no format.
        CREATE FUNCTION ntf.require_channels() RETURNS boolean
        LANGUAGE plpgsql STABLE COST 1000 AS $$
        BEGIN
            RETURN CASE
                WHEN EXISTS (SELECT FROM ntf.tenants WHERE later_channels <> '{}')
                THEN ntf.require_format(2::smallint) ELSE true
            END;
        END $$;

        -- It would plan notices without those channels, and leave chat messages out of date.
        CREATE POLICY channels ON ntf.outbox AS RESTRICTIVE FOR UPDATE TO ntf_service USING (
            current_setting('ntf.format', true) <> '' OR kind NOT IN ('event', 'notification')
            OR ntf.require_channels());
    """)
