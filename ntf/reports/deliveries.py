"""How notices and webhooks fared, by the day that each was queued."""

from collections import Counter, defaultdict

import httpx
import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.deliveries.tables import deliveries
from ntf.reports.periods import Period, day_of, within
from ntf.webhooks.backlog import DEAD_LETTER
from ntf.webhooks.rules import TEST_EVENT
from ntf.webhooks.tables import webhook_endpoints

# A mail server can refuse a recipient at once, where a provider would report a bounce later.
_REFUSALS = "('no_such_mailbox', 'smtp_550', 'smtp_551', 'smtp_552', 'smtp_553')"
# One pass leaves a few rows for each day, and the rest is adding up.
_MESSAGES = sa.text(f"""
    SELECT {day_of("created_at")} AS day, channel, status, progress,
        CASE WHEN status = 'FAILED' THEN reason WHEN progress = 'FAILED'
            THEN jsonb_path_query_first(events, '$[*] ? (@.kind == "FAILED")') ->> 'reason'
        END AS reason,
        status = 'FAILED' AND reason IN {_REFUSALS} AS refused, count(*) AS number
    FROM ntf.deliveries WHERE channel <> 'WEBHOOK' AND {within("created_at")}
    GROUP BY 1, 2, 3, 4, 5, 6
""")
_REASONS_LISTED = 20


class Messages(BaseModel):
    """A rate is null when nothing was tried."""

    key: str | None
    total: int
    sent: int
    failed: int
    pending: int
    skipped: int
    cancelled: int
    expired: int
    bounced: int = Field(description="Sent and then returned, or `refused`")
    complained: int = Field(description="Among `sent`")
    failure_rate: float | None = Field(description="failed / (sent + failed)")
    bounce_rate: float | None = Field(description="bounced / (sent + refused)")
    refused: int = Field(description="Among `failed`: the mail server refused the recipient")
    dropped: int = Field(description="skipped + cancelled + expired")


class FailureReason(BaseModel):
    channel: str
    reason: str | None
    count: int


class DeliveryHealth(BaseModel):
    overall: Messages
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
    await tx.allow_slow_statements()
    channels: defaultdict[str, Counter[str]] = defaultdict(Counter)
    days: defaultdict[str, Counter[str]] = defaultdict(Counter)
    reasons: Counter[tuple[str, str | None]] = Counter()
    for row in await tx.all(_MESSAGES, period.parameters(tx)):
        # A provider can accept a message and report later that it failed.
        status = "FAILED" if row.progress == "FAILED" else row.status.replace("SENDING", "PENDING")
        counts = dict.fromkeys({"TOTAL", status, row.progress or status}, row.number)
        if row.refused:
            counts |= dict.fromkeys(("REFUSED", "BOUNCED"), row.number)
        channels[row.channel].update(counts)
        days[str(row.day)].update(counts)
        if status == "FAILED":
            reasons[row.channel, row.reason] += row.number
    return DeliveryHealth(
        overall=_messages(None, sum(channels.values(), Counter())),
        by_channel=[_messages(key, channels[key]) for key in sorted(channels)],
        by_day=[_messages(key, days[key]) for key in sorted(days)],
        failure_reasons=[
            FailureReason(channel=channel, reason=reason, count=count)
            for (channel, reason), count in reasons.most_common(_REASONS_LISTED)
        ],
    )


def _messages(key: str | None, counts: Counter[str]) -> Messages:
    figures = {name: counts[name.upper()] for name in Messages.model_fields}
    derived = {
        "dropped": counts["SKIPPED"] + counts["CANCELLED"] + counts["EXPIRED"],
        "failure_rate": _rate(counts["FAILED"], counts["SENT"] + counts["FAILED"]),
        "bounce_rate": _rate(counts["BOUNCED"], counts["SENT"] + counts["REFUSED"]),
    }
    return Messages.model_validate(figures | derived | {"key": key})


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
    await tx.allow_slow_statements()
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
