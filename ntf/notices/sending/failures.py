"""Who hears of messages that did not arrive."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Self
from uuid import UUID

from ntf.channels.accounts import alerts
from ntf.channels.provider import Channel
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.deliveries.claims import Claimed
from ntf.errors import Unavailable
from ntf.notices.sending import rechecks
from ntf.notices.types import catalog
from ntf.outbox.entries import EVENT, enqueue
from ntf.runtime import Runtime
from ntf.tenant_settings import SYSTEM_TENANT

FAILED_EVENT = "ntf.message.failed"

# A channel is failing when half of at least this many attempts in one window have failed.
ENOUGH_ATTEMPTS = 20
WINDOW_SECONDS = 900


@dataclass(frozen=True, slots=True)
class Failure:
    delivery_id: UUID
    notice_id: UUID | None
    notice_type: str
    recipient: str | None
    channel: str
    reason: str | None
    required: bool

    @classmethod
    def of(cls, delivery: Claimed | Row, reason: str | None) -> Self:
        d = delivery
        required = bool(d.content and d.content.get("required"))
        return cls(d.id, d.notice_id, d.type, d.person_id, d.channel, reason, required)


async def announce(tx: Tx, failed: Sequence[Failure]) -> None:
    """Shows each notice in-app instead. The event's subscription alerts admins if `required`."""
    if not failed:
        return
    await rechecks.show_in_app(tx, [failure.notice_id for failure in failed if failure.notice_id])
    types = await catalog.load(tx, {failure.notice_type for failure in failed})
    labels = {key: entry.type.label for key, entry in types.items()}
    events = [
        {"type": FAILED_EVENT, "data": asdict(one) | {"notice_label": labels.get(one.notice_type)}}
        for one in failed
    ]
    await enqueue(tx, EVENT, *events)


@dataclass(slots=True)
class _Window:
    began: float = field(default_factory=time.monotonic)
    attempts: int = 0
    failures: int = 0
    reported: bool = False


class FailureRates:
    """This worker's recent attempts on each channel, over all tenants."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._windows: dict[str, _Window] = {}

    async def note(self, tenant: str, channel: str, failure: str | None) -> None:
        if tenant == SYSTEM_TENANT:
            return  # The alert's own sends must not feed it.
        window = self._windows.get(channel)
        if window is None or time.monotonic() - window.began > WINDOW_SECONDS:
            window = self._windows[channel] = _Window()
        window.attempts += 1
        window.failures += failure is not None
        high = window.attempts >= ENOUGH_ATTEMPTS and window.failures * 2 >= window.attempts
        if failure and high and not window.reported:
            window.reported = True
            counts = window.failures, window.attempts
            with suppress(Unavailable):
                async with self._runtime.db.tenant(SYSTEM_TENANT) as tx:
                    await alerts.failing(tx, Channel(channel), failure, *counts)

    async def aclose(self) -> None:
        """Holds nothing that needs closing."""
