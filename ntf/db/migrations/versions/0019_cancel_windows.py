"""Until when a type's approved requests can be cancelled."""

from ntf.db.migrations.helpers import run

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    run("ALTER TABLE ntf.request_types ADD COLUMN cancel_window json")
