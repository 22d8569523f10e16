import sqlalchemy as sa

from ntf.db.base import Json, Timestamp, optional, required, tenant_table

channel_setups = tenant_table(
    "channel_setups",
    required("channel"),
    required("accounts", Json),  # In order, each {name, provider, sealed, pace}.
    optional("monthly_cap", sa.Integer),
    key=("channel",),
)

# The last time that admins were told of each account, so that they are not told for each message.
channel_alerts = tenant_table(
    "channel_alerts",
    required("channel"),
    required("account"),
    required("reason"),
    required("at", Timestamp),
    key=("channel", "account"),
)

# A row lasts from an account's first failure to its next success.
failing_accounts = tenant_table(
    "failing_accounts",
    required("channel"),
    required("account"),
    required("shared", sa.Boolean),
    required("reason"),
    required("since", Timestamp),
    required("at", Timestamp),
    key=("channel", "account", "shared"),
)

# The ledgers of the operator's accounts are kept in the system tenant.
account_paces = tenant_table(
    "account_paces",
    required("channel"),
    required("account"),
    required("shared", sa.Boolean),
    required("ledger", Json),
    key=("channel", "account", "shared"),
)

channel_usage = tenant_table(
    "channel_usage",
    required("month", sa.Date),
    required("channel"),
    required("messages", sa.Integer),
    required("units", sa.Integer),
    key=("month", "channel"),
)

suppressions = tenant_table(
    "suppressions",
    required("id", sa.Uuid),
    required("channel"),
    required("address"),
    required("reason"),
    required("created_at", Timestamp),
    optional("expires_at", Timestamp),
    sa.UniqueConstraint("tenant", "address", "channel"),
)

devices = tenant_table(
    "devices",
    required("id", sa.Uuid),
    required("person_id"),
    required("token"),
    optional("platform"),
    optional("name"),
    required("registered_at", Timestamp),
    sa.UniqueConstraint("tenant", "token"),
    sa.Index("devices_by_person", "tenant", "person_id"),
)

# Proof and consent name a number, so both lapse when the directory's number changes.
phones = tenant_table(
    "phones",
    required("person_id"),
    optional("verified_number"),
    optional("whatsapp_number"),
    optional("code_hash", sa.LargeBinary),
    required("tries_left", sa.Integer, "0"),
    required("codes_sent_at", sa.ARRAY(Timestamp), "'{}'::timestamp with time zone[]"),
    key=("person_id",),
)

awaited_receipts = tenant_table(
    "awaited_receipts",
    required("reference"),
    required("channel"),
    required("account"),
    required("message_id"),
    required("address"),
    required("due_at", Timestamp),
    key=("reference",),
)

# The furthest that each message is known to have got.
message_reports = tenant_table(
    "message_reports",
    required("reference"),
    required("rank", sa.SmallInteger),
    required("at", Timestamp),
    key=("reference",),
)
