import sqlalchemy as sa

from ntf.db.base import Json, Timestamp, optional, required, tenant_table

webhook_endpoints = tenant_table(
    "webhook_endpoints",
    required("id", sa.Uuid),
    required("url"),
    optional("description"),
    required("event_types", sa.ARRAY(sa.Text)),
    required("secret"),  # encrypted
    required("old_secrets", Json, "'[]'::jsonb"),  # each {secret, until}, in Unix seconds
    optional("disabled_reason"),
    optional("failing_since", Timestamp),
    optional("last_failed_at", Timestamp),
    required("created_at", Timestamp),
)
