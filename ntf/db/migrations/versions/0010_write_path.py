"""Commands that commit outside the workflow, and stored state that names its format."""

from ntf.db.migrations.helpers import run

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    run("""
        ALTER TABLE ntf.timeline ADD source text;
        ALTER TABLE ntf.instances ADD format smallint;

        -- Every release locks an instance before it acts, and takes this error for a passing one.
        -- The first release names no format. The cost puts this test after the query's own.
        CREATE FUNCTION ntf.require_format(stored smallint) RETURNS boolean
        LANGUAGE plpgsql STABLE COST 10000 AS $$
        BEGIN
            IF stored > coalesce(nullif(current_setting('ntf.format', true), ''), '1')::int THEN
                RAISE lock_not_available USING MESSAGE = 'A later release saved this request.';
            END IF;
            RETURN true;
        END $$;
        CREATE POLICY format ON ntf.instances AS RESTRICTIVE FOR UPDATE TO ntf_service
            USING (coalesce(format, 1) = 1 OR ntf.require_format(format));

        -- An entry for later is found by the relay's poll.
        CREATE OR REPLACE TRIGGER wake_relay AFTER INSERT ON ntf.outbox FOR EACH ROW
            WHEN (NEW.available_at <= clock_timestamp()) EXECUTE FUNCTION ntf.wake_relay();
    """)
