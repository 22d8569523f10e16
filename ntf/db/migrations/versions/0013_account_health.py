"""The health and the pace of each sending account."""

from ntf.db.migrations.helpers import create_tenant_table

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    create_tenant_table(
        "failing_accounts",
        """
        channel text NOT NULL,
        account text NOT NULL,
        shared boolean NOT NULL,
        reason text NOT NULL,
        since timestamptz NOT NULL,
        at timestamptz NOT NULL
        """,
        key="channel, account, shared",
    )
    create_tenant_table(
        "account_paces",
        """
        channel text NOT NULL,
        account text NOT NULL,
        shared boolean NOT NULL,
        ledger jsonb NOT NULL
        """,
        key="channel, account, shared",
    )
