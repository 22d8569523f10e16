"""Telling which receipts no caller can ask for again."""

from ntf.db.migrations.helpers import run

revision = "0037"
down_revision = "0036"


def upgrade() -> None:
    run("ALTER TABLE ntf.commands ADD unkeyed boolean")
