"""How notices and webhooks fared, by the day that each was queued."""

from collections import defaultdict

import httpx
import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.deliveries.tables import deliveries
from ntf.reports.periods import Period, day_of, within
from ntf.webhooks.history import DEAD_LETTER
from ntf.webhooks.rules import TEST_EVENT
from ntf.webhooks.tables import webhook_endpoints

_DAY = day_of("created_at")
_MESSAGES = f"FROM ntf.deliveries WHERE channel <> 'WEBHOOK' AND {within('created_at')}"

# A provider can accept a message and report later that it failed.
_FAILED = "(status = 'FAILED' OR progress IS NOT DISTINCT FROM 'FAILED')"

_HEALTH = sa.text(f"""
    SELECT CASE GROUPING(channel, day) WHEN 1 THEN 'channel' ELSE 'day' END AS grouped_by,
        coalesce(channel, to_char(day, 'YYYY-MM-DD')) AS key,
        count(*) AS total,
        count(*) FILTER (WHERE status = 'SENT' AND NOT {_FAILED}) AS sent,
        count(*) FILTER (WHERE {_FAILED}) AS failed,
        count(*) FILTER (WHERE status IN ('PENDING', 'SENDING')) AS pending,
        count(*) FILTER (WHERE status = 'SKIPPED') AS skipped,
        count(*) FILTER (WHERE status = 'CANCELLED') AS cancelled,
        count(*) FILTER (WHERE status = 'EXPIRED') AS expired,
        count(*) FILTER (WHERE progress = 'BOUNCED') AS bounced,
        count(*) FILTER (WHERE progress = 'COMPLAINED') AS complained
    FROM (SELECT channel, status, progress, {_DAY} AS day {_MESSAGES}) messages
    GROUP BY GROUPING SETS (channel, day) ORDER BY key
""")
_REASONS = sa.text(f"""
    SELECT channel, reason, count(*) {_MESSAGES} AND status = 'FAILED'
    GROUP BY channel, reason ORDER BY count DESC, channel, reason LIMIT 20
""")


class Messages(BaseModel):
    """`bounced` and `complained` are among `sent`. A rate is null when nothing was tried."""

    key: str
    total: int
    sent: int
    failed: int
    pending: int
    skipped: int
    cancelled: int
    expired: int
    bounced: int
    complained: int
    failure_rate: float | None = Field(description="failed / (sent + failed)")
    bounce_rate: float | None = Field(description="bounced / sent")


class FailureReason(BaseModel):
    channel: str
    reason: str | None
    count: int


class DeliveryHealth(BaseModel):
    by_channel: list[Messages]
    by_day: list[Messages]
    failure_reasons: list[FailureReason] = Field(description="The 20 commonest")


class Posts(BaseModel):
    """A replay is a delivery of its own, and tests are left out."""

    key: str | None
    label: str | None = Field(description="An endpoint's description or host; null once deleted")
    total: int
    succeeded: int
    failed: int
    pending: int
    retries: int = Field(description="Attempts after each delivery's first")
    dead_letters: int = Field(description="Failed, and waiting for a replay")
    success_rate: float | None = Field(description="succeeded / (succeeded + failed)")


class WebhookHealth(BaseModel):
    overall: Posts
    by_endpoint: list[Posts]
    by_day: list[Posts]


async def delivery_health(tx: Tx, caller: Caller, period: Period) -> DeliveryHealth:
    caller.require(Permission.REPORT_READ)
    parameters = period.parameters(tx)
    groups: defaultdict[str, list[Messages]] = defaultdict(list)
    for row in await tx.all(_HEALTH, parameters):
        groups[row.grouped_by].append(
            Messages(
                **row._mapping,
                failure_rate=_rate(row.failed, row.sent + row.failed),
                bounce_rate=_rate(row.bounced, row.sent),
            )
        )
    reasons = [FailureReason(**row._mapping) for row in await tx.all(_REASONS, parameters)]
    return DeliveryHealth(
        by_channel=groups["channel"], by_day=groups["day"], failure_reasons=reasons
    )


def _posts_query() -> sa.Executable:
    row = deliveries.c
    exists = row.endpoint_id.in_(sa.select(webhook_endpoints.c.id))
    posts = (
        sa.select(
            *row["endpoint_id", "status", "attempts"],
            sa.func.date(sa.func.timezone(sa.bindparam("zone"), row.created_at)).label("day"),
            (DEAD_LETTER & exists).label("dead"),
        )
        .where(row.endpoint_id.is_not(None), row.type != TEST_EVENT, sa.text(within("created_at")))
        .subquery()
        .c
    )
    count = sa.func.count()
    return (
        sa.select(
            posts.endpoint_id,
            posts.day,
            count.label("total"),
            count.filter(posts.status == "SENT").label("succeeded"),
            count.filter(posts.status == "FAILED").label("failed"),
            count.filter(posts.status.in_(["PENDING", "SENDING"])).label("pending"),
            sa.func.coalesce(sa.func.sum(sa.func.greatest(posts.attempts - 1, 0)), 0).label(
                "retries"
            ),
            count.filter(posts.dead).label("dead_letters"),
        )
        .group_by(sa.func.grouping_sets(posts.endpoint_id, posts.day, sa.tuple_()))
        .order_by(posts.endpoint_id, posts.day)
    )


_POSTS = _posts_query()


async def webhook_health(tx: Tx, caller: Caller, period: Period) -> WebhookHealth:
    caller.require(Permission.REPORT_READ)
    # Only the host: a path is often a secret, and more people read reports than manage webhooks.
    labels = {
        endpoint.id: endpoint.description or httpx.URL(endpoint.url).host
        for endpoint in await tx.all(sa.select(webhook_endpoints))
    }
    groups: defaultdict[str, list[Posts]] = defaultdict(list)
    for row in await tx.all(_POSTS, period.parameters(tx)):
        key = row.endpoint_id or row.day
        groups["endpoint" if row.endpoint_id else "day" if row.day else "all"].append(
            Posts(
                **row._mapping,
                key=key and str(key),
                label=labels.get(key),
                success_rate=_rate(row.succeeded, row.succeeded + row.failed),
            )
        )
    return WebhookHealth(
        overall=groups["all"][0], by_endpoint=groups["endpoint"], by_day=groups["day"]
    )


def _rate(part: int, whole: int) -> float | None:
    return round(part / whole, 6) if whole else None
