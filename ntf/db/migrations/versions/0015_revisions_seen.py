"""Which revisions of a request each person has looked at."""

from ntf.db.migrations.helpers import create_tenant_table

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    create_tenant_table(
        "revisions_seen",
        """
        person_id text NOT NULL,
        instance_id uuid NOT NULL,
        revision integer NOT NULL
        """,
        key="person_id, instance_id, revision",
    )
