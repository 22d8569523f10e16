"""Subscriptions that feed themselves.

A notice that leaves NTF raises events of its own: that it failed, or what its provider reports.
A subscription to those can make the notice that raises them again.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from uuid import UUID

import sqlalchemy as sa

from ntf.channels.provider import Channel, Progress
from ntf.conditions import evaluate
from ntf.db import Tx
from ntf.errors import Invalid
from ntf.notices.types.catalog import Entry
from ntf.outbox.entries import Event

if TYPE_CHECKING:
    from ntf.notices.intake.subscriptions import Subscription

FAILED, REPORTED = RAISED_BY_NOTICES = ("ntf.message.failed", "ntf.message.reported")
# A bounce or a complaint suppresses the address, so it cannot come again.
_REPEATABLE = (Progress.FAILED, Progress.DELIVERED, Progress.READ)
_QUOTED = re.compile(r"""["']([a-z][\w.-]*)["']""")
_MOST_GUESSES = 5
_FURTHEST_BACK = 50

# The request behind a delivery, if a subscription made it, and the event behind either.
_CAUSE = sa.text("""
    SELECT r.service, coalesce(r.repeat_key, d.message_id::text) AS event_id
    FROM ntf.deliveries d
    LEFT JOIN ntf.notices n ON n.id = d.notice_id
    LEFT JOIN ntf.notice_requests r ON r.id = n.request_id AND r.kind = 'event'
    WHERE d.id = :id
""")
_DELIVERY_OF_EVENT = sa.text(
    "SELECT body -> 'data' ->> 'delivery_id' FROM ntf.outbox WHERE id = :id AND service IS NULL"
)


def paths_from(
    start: Subscription, rules: Sequence[Subscription], types: Mapping[str, Entry]
) -> dict[str, list[Subscription]]:
    """Each rule that `start` can set off, with the shortest way there. Its own id means a loop."""
    paths: dict[str, list[Subscription]] = {}
    waiting = deque([[start]])
    while waiting:
        path = waiting.popleft()
        type = types[path[-1].notice_type].type
        sent = type.key, tuple(type.supported), type.delivery_requirement == "REQUIRED"
        for rule in rules:
            if rule.id not in paths and _hears(rule.event_type, rule.condition, *sent):
                paths[rule.id] = path
                waiting.append([*path, rule])
    return paths


async def causes(tx: Tx, event: Event) -> set[str]:
    """The services of the requests whose notices led to this event, through webhooks too."""
    services = set()
    delivery_id = None if event.service else _uuid(event.data.get("delivery_id"))
    for _ in range(_FURTHEST_BACK):
        cause = await tx.first(_CAUSE, {"id": delivery_id}) if delivery_id else None
        if cause is None:
            break
        if cause.service:
            services.add(cause.service)
        delivery_id = _uuid(await tx.scalar(_DELIVERY_OF_EVENT, {"id": _uuid(cause.event_id)}))
    return services


@lru_cache(maxsize=4096)
def _hears(
    event_type: str, condition: str | None, type: str, channels: tuple[Channel, ...], required: bool
) -> bool:
    """Whether a notice of this type can raise an event that meets the condition."""
    # Any provider may give any reason, so the words that the condition quotes are tried as those.
    guesses = ["", *_QUOTED.findall(condition or "")[:_MOST_GUESSES]]
    for data in _raised(event_type, type, channels, required):
        for guess in guesses:
            unknown = {name: guess for name in ("reason", "provider") if name in data}
            with suppress(Invalid):  # Such an event makes no notice.
                if not condition or evaluate(condition, data | unknown, "data"):
                    return True
    return False


def _raised(
    event_type: str, type: str, channels: Sequence[Channel], required: bool
) -> Iterator[dict[str, Any]]:
    for channel in channels:
        if channel == Channel.IN_APP:
            continue
        data = {"delivery_id": "", "channel": channel.value, "reason": ""}
        if event_type == FAILED:
            notice = {"notice_id": "", "notice_type": type, "recipient": "", "required": required}
            yield data | notice
        elif event_type == REPORTED:
            for status in _REPEATABLE:
                yield data | {"provider": "", "status": status.value, "outcome": ""}


def _uuid(value: object) -> UUID | None:
    try:
        return UUID(str(value))
    except ValueError:  # A test message or a code has no delivery.
        return None
