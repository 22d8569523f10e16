import sqlalchemy as sa

from ntf.db.base import Json, Timestamp, optional, required, tenant_table

# A row is one notice on one channel, or one webhook message to one endpoint.
# A trigger refuses any change to a final status.
deliveries = tenant_table(
    "deliveries",
    required("id", sa.Uuid),
    required("channel"),
    required("type"),  # the notice's or the event's
    optional("notice_id", sa.Uuid),
    optional("person_id"),
    optional("endpoint_id", sa.Uuid),
    optional("message_id", sa.Uuid),  # a webhook's id, or a resent message's first delivery's
    optional("content", Json),
    required("status"),
    optional("reason"),
    required("attempts", sa.Integer, "0"),
    optional("provider"),
    optional("reference"),  # the message's id at the provider
    optional("progress"),  # the provider's later word, such as BOUNCED
    optional("memo", Json),  # what one attempt leaves for the next
    optional("batch", sa.Uuid),  # names its first attempt, and its workflow if it gets one
    required("digest", sa.Boolean, "false"),
    required("not_before", Timestamp),
    optional("expires_at", Timestamp),
    optional("lease", sa.Uuid),
    optional("leased_until", Timestamp),
    optional("cancel_reason"),  # a cancel that came during an attempt
    required("events", Json, "'[]'::jsonb"),  # the latest 50, oldest first
    required("created_at", Timestamp),
    optional("finished_at", Timestamp),
    optional("replayed_at", Timestamp),
    sa.Index(
        "deliveries_by_notice",
        "tenant",
        "notice_id",
        "channel",
        sa.text("COALESCE(replayed_at, 'infinity'::timestamp with time zone)"),  # One is current.
        unique=True,
        postgresql_where=sa.text("notice_id IS NOT NULL"),
    ),
    sa.Index(
        "deliveries_by_endpoint",
        "tenant",
        "endpoint_id",
        "id",
        postgresql_where=sa.text("endpoint_id IS NOT NULL"),
    ),
    sa.Index(
        "deliveries_dead_letters",
        "tenant",
        "endpoint_id",
        postgresql_where=sa.text(
            "endpoint_id IS NOT NULL AND status = 'FAILED' AND replayed_at IS NULL"
        ),
    ),
    sa.Index("deliveries_of_digest", "tenant", "reference", postgresql_where=sa.text("digest")),
    sa.Index(
        "deliveries_unfinished", "tenant", "batch", postgresql_where=sa.text("finished_at IS NULL")
    ),
)
