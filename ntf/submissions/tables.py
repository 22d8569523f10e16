import sqlalchemy as sa

from ntf.db.base import required, tenant_table

# Which database roles may call ntf.submit for this tenant, and as which service.
producers = tenant_table("producers", required("role"), required("service"), key=("role",))

# Never pruned: it is what keeps an event unique once its outbox entry has gone.
submitted_events = tenant_table(
    "submitted_events",
    required("id", sa.Uuid),
    required("service"),
    required("event_id"),
    sa.UniqueConstraint("tenant", "service", "event_id"),
)
