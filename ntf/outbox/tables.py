import sqlalchemy as sa

from ntf.db.base import Json, Timestamp, optional, required, tenant_table

outbox = tenant_table(
    "outbox",
    required("id", sa.Uuid),
    required("kind"),
    optional("service"),  # who submitted it; null for NTF's own
    required("body", Json),
    required("status", default="'PENDING'::text"),  # then DONE, or PARKED
    required("attempts", sa.Integer, "0"),
    optional("error"),
    optional("outcome", Json),
    required("created_at", Timestamp, "now()"),
    required("available_at", Timestamp, "now()"),
    sa.Index(
        "outbox_pending",
        "tenant",
        "kind",
        "available_at",
        postgresql_where=sa.text("status = 'PENDING'"),
    ),
    sa.Index("outbox_parked", "tenant", "id", postgresql_where=sa.text("status = 'PARKED'")),
)
