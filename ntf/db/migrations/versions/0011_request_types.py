"""Draft types, who may raise a type, cancelled versions, and when a service took a type over."""

from ntf.db.migrations.helpers import run

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    run("""
        -- The defaults keep live every type that exists, or that the first release goes on to make.
        ALTER TABLE ntf.request_types
            ADD COLUMN draft boolean NOT NULL DEFAULT false,
            ADD COLUMN live_from date DEFAULT '1970-01-01',
            ADD COLUMN raised_by text[],
            ADD COLUMN owned_since timestamptz;
        ALTER TABLE ntf.chains ADD COLUMN cancelled_at timestamptz;
        ALTER TABLE ntf.instances ADD COLUMN by_person boolean, ADD COLUMN handler_held boolean;

        UPDATE ntf.request_types t SET owned_since = a.at FROM ntf.audit a
        WHERE a.tenant = t.tenant AND a.target = t.key AND a.action = 'request_type.changed'
            AND a.details -> 'fields' ? 'owner';
    """)
