from datetime import UTC, datetime

import sqlalchemy as sa

from ntf.db.base import Json, Timestamp, metadata, optional, required, tenant_table

# The expiry of a notice that lasts as long as its task. A real time, so that an index can serve it.
NEVER = datetime(3000, 1, 1, tzinfo=UTC)

# Shared by all tenants. The types that ship with NTF are files, and have no row.
notice_types = sa.Table(
    "notice_types",
    metadata,
    required("key"),
    required("definition", Json),
    required("updated_at", Timestamp),
    sa.PrimaryKeyConstraint("key"),
)

notice_requests = tenant_table(
    "notice_requests",
    required("id", sa.Uuid),  # also the id of its outbox entry
    required("service"),
    required("kind"),  # notification, cancel, or event for one that a subscription made
    required("repeat_key"),
    optional("type"),
    optional("body", Json),  # null once pruned; the row stays, to recognise a repeat
    required("outcome", default="'PENDING'::text"),
    required("problems", Json, "'[]'::jsonb"),
    required("notice_ids", sa.ARRAY(sa.Uuid), "'{}'::uuid[]"),  # made, or folded into
    required("mentions", sa.ARRAY(sa.Text), "'{}'::text[]"),  # whom its wording may name
    optional("replaces"),  # set once that link holds
    required("created_at", Timestamp, "now()"),
    optional("settles_at", Timestamp),
    sa.UniqueConstraint("tenant", "service", "kind", "repeat_key"),
    sa.Index(
        "notice_requests_replacing",
        "tenant",
        "service",
        "replaces",
        postgresql_where=sa.text("replaces IS NOT NULL"),
    ),
)
# Pruning reads these alone, and never the rows that stay for good.
UNPRUNED = notice_requests.c.body.is_not(None) | (notice_requests.c.kind == "event")
sa.Index("notice_requests_unpruned", *notice_requests.primary_key, postgresql_where=UNPRUNED)

notices = tenant_table(
    "notices",
    required("id", sa.Uuid),
    required("request_id", sa.Uuid),
    required("type"),
    required("category"),
    required("severity"),
    optional("recipient"),  # null for the system tenant's operational notices
    optional("actor"),
    optional("subject"),
    optional("task_id", sa.Uuid),
    required("title"),
    required("body"),
    optional("link"),
    required("actions", Json, "'[]'::jsonb"),
    required("locale", default="'en'::text"),
    required("in_app", sa.Boolean, "true"),  # false keeps it out of the centre
    required("explanation", Json, "'[]'::jsonb"),
    optional("collapse_key", sa.Uuid),
    required("collapsed_count", sa.Integer, "0"),
    required("collapsed", sa.ARRAY(sa.Uuid), "'{}'::uuid[]"),  # the newest 50 folded requests
    required("created_at", Timestamp, "now()"),
    required("expires_at", Timestamp),
    optional("read_at", Timestamp),
    optional("archived_at", Timestamp),
    optional("withdrawn_at", Timestamp),
    optional("withdrawn_reason"),
    sa.CheckConstraint("recipient IS NOT NULL OR tenant = 'system'", name="recipient"),
    sa.Index(
        "notices_listed",
        "tenant",
        "recipient",
        "id",
        postgresql_where=sa.text("in_app AND withdrawn_at IS NULL"),
    ),
    sa.Index(
        "notices_unread",
        "tenant",
        "recipient",
        "expires_at",
        postgresql_where=sa.text(
            "in_app AND withdrawn_at IS NULL AND read_at IS NULL AND archived_at IS NULL"
        ),
    ),
    sa.Index(
        "notices_of_task",
        "tenant",
        "task_id",
        postgresql_where=sa.text("task_id IS NOT NULL AND withdrawn_at IS NULL"),
    ),
    sa.Index(
        "notices_alerting",
        "tenant",
        "subject",
        postgresql_where=sa.text("category = 'SYSTEM' AND withdrawn_at IS NULL"),
    ),
    sa.Index(
        "notices_collapsing",
        "tenant",
        "collapse_key",
        "created_at",
        postgresql_where=sa.text("collapse_key IS NOT NULL"),
    ),
)

# A digest of type, occurrence and person. Never pruned, so an occurrence outlives its notice.
notice_occurrences = tenant_table(
    "notice_occurrences", required("key", sa.Uuid), required("request_id", sa.Uuid), key=("key",)
)

notice_preferences = tenant_table(
    "notice_preferences", required("person_id"), required("preferences", Json), key=("person_id",)
)

notice_overrides = tenant_table(
    "notice_overrides",
    required("type"),
    required("locale"),
    required("wording", Json),
    required("updated_at", Timestamp),
    key=("type", "locale"),
)

disabled_notice_types = tenant_table("disabled_notice_types", required("type"), key=("type",))

subscriptions = tenant_table(
    "subscriptions",
    required("id", sa.Uuid),
    required("event_type"),
    required("notice_type"),
    required("recipients", Json),
    optional("condition"),
    required("created_at", Timestamp, "now()"),
    sa.Index("subscriptions_by_event", "tenant", "event_type"),
)
