"""What a delivery is, going in and coming out."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any
from uuid import UUID

from pydantic import AfterValidator, BaseModel, ConfigDict, computed_field

from ntf.channels import registry
from ntf.channels.provider import Channel
from ntf.deliveries.cures import cure_for
from ntf.ids import new_id
from ntf.paging import Paging
from ntf.values import Instant, Text

WEBHOOK = "WEBHOOK"  # The one channel that is not a notice's.

# Kinds of event, for an attempt that did not end its delivery.
RETRY = "RETRY"
NOT_SENT = "NOT_SENT"  # It is not repeated: this account refused for good, or another took over.


class Status(StrEnum):
    PENDING = "PENDING"  # Queued, held, or between two attempts.
    SENDING = "SENDING"
    SENT = "SENT"
    FAILED = "FAILED"
    SKIPPED = "SKIPPED"
    CANCELLED = "CANCELLED"
    EXPIRED = "EXPIRED"

    @property
    def final(self) -> bool:
        return self not in (Status.PENDING, Status.SENDING)


@dataclass(frozen=True, slots=True, kw_only=True)
class NewDelivery:
    """One that starts with a final status, as in-app and skipped ones do, is only a row."""

    channel: str
    type: str
    notice_id: UUID | None = None
    person_id: str | None = None
    endpoint_id: UUID | None = None
    message_id: UUID | None = None
    content: dict[str, Any] | None = field(default=None, repr=False)
    status: Status = Status.PENDING
    reason: str | None = None
    not_before: datetime | None = None
    expires_at: datetime | None = None
    digest: bool = False  # A person's entries with the same `not_before` leave as one e-mail.
    priority: bool = False  # It has a lane of its own, so it does not queue behind bulk notices.
    id: UUID = field(default_factory=new_id)


class DeliveryEvent(BaseModel):
    """`kind` is a final status, RETRY, NOT_SENT, or a provider's later word such as BOUNCED."""

    at: datetime
    kind: str
    reason: str | None = None
    provider: str | None = None
    http_status: int | None = None
    duration_ms: int | None = None


class Delivery(BaseModel):
    """All that an admin may know: no content and no address."""

    model_config = ConfigDict(from_attributes=True)

    id: UUID
    channel: str
    type: str
    notice_id: UUID | None
    person_id: str | None
    endpoint_id: UUID | None
    status: Status
    reason: str | None
    attempts: int
    provider: str | None
    reference: str | None
    progress: str | None
    digest: bool
    not_before: datetime
    created_at: datetime
    finished_at: datetime | None
    events: list[DeliveryEvent]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def obstacle(self) -> str | None:
        """Why it has not arrived: its `reason`, a provider's later word, or what holds it."""
        if self.progress in ("FAILED", "BOUNCED", "COMPLAINED"):
            reasons = (event.reason for event in self.events if event.kind == self.progress)
            return next(reasons, None) or self.progress.lower()
        untried = self.status == Status.PENDING and not (self.reason or self.events)
        if untried and self.notice_id and self.not_before > self.created_at:
            return "digest" if self.digest else "quiet_hours"
        return None if self.status == Status.SENT else self.reason

    @computed_field  # type: ignore[prop-decorator]
    @property
    def advice(self) -> str | None:
        """What an admin can do about a notice's obstacle."""
        return cure_for(self.obstacle).advice if self.obstacle and self.notice_id else None


def _known_or_webhook(channel: Channel) -> Channel:
    return channel if channel == WEBHOOK else registry.known(channel)


class HistoryFilter(Paging):
    channel: Annotated[Channel, AfterValidator(_known_or_webhook)] | None = None
    status: Status | None = None
    type: Text | None = None
    person_id: Text | None = None
    notice_id: UUID | None = None
    since: Instant | None = None
    until: Instant | None = None
