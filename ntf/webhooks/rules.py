"""Which events an endpoint gets, how they are signed, and what its answers mean."""

import base64
import secrets
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from standardwebhooks.webhooks import Webhook

TEST_EVENT = "ntf.webhook.test"
FAILED_EVENT = "ntf.webhook.failed"

DISABLED = "endpoint_disabled"  # The reason of a dead letter whose endpoint was off.

DISABLE_AFTER = timedelta(days=5)
# Longer than any gap between attempts: two failures this far apart are two separate troubles.
STREAK_ENDS_AFTER = timedelta(days=2)


def wants(patterns: Iterable[str], event_type: str) -> bool:
    return any(
        event_type.startswith(pattern[:-1]) if pattern.endswith("*") else event_type == pattern
        for pattern in patterns
    )


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def signed_headers(
    keys: Sequence[Webhook], message_id: str, at: datetime, body: bytes
) -> dict[str, str]:
    at = at.astimezone(UTC).replace(microsecond=0)
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(at.timestamp())),
        "webhook-signature": " ".join(key.sign(message_id, at, body) for key in keys),
    }


def streak_start(
    failing_since: datetime | None, last_failed_at: datetime | None, now: datetime
) -> datetime:
    """Since when an endpoint that fails now has done nothing else."""
    if failing_since and last_failed_at and now - last_failed_at < STREAK_ENDS_AFTER:
        return failing_since
    return now


def reason_to_disable(http_status: int | None, failing_for: timedelta) -> str | None:
    if http_status == 410:
        return "gone"
    return "kept_failing" if failing_for >= DISABLE_AFTER else None
