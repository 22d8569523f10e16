"""Who may read a request in which they hold no task, and why."""

from ntf.db.migrations.helpers import create_tenant_table

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    create_tenant_table(
        "readers",
        "instance_id uuid NOT NULL, person_id text NOT NULL, reason text NOT NULL",
        key="instance_id, person_id, reason",
    )
