"""What the webhook operations take and return."""

import re
from datetime import datetime
from typing import Annotated, Any, Self
from uuid import UUID

import httpx
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    computed_field,
    model_validator,
)

from ntf.deliveries.models import DeliveryEvent, Status
from ntf.directory.spelling.known import Warnings
from ntf.paging import Paging
from ntf.phrases import Phrase
from ntf.values import Instant, Model, Patch, Text, storable


def _url(text: str) -> str:
    text = storable(text).strip()
    try:
        url = httpx.URL(text)
        host = url.host
    except (httpx.InvalidURL, UnicodeError):
        raise ValueError("is not a URL") from None
    port = 1 if url.port is None else url.port
    if url.scheme not in ("http", "https") or not host or not 0 < port < 65536:
        raise ValueError("must be a URL such as https://example.com/hooks")
    if url.userinfo or url.fragment:
        raise ValueError("must have no login and no fragment")
    return str(url)


def _pattern(text: str) -> str:
    if not re.fullmatch(r"\*|[\w.:/-]+(\.\*)?", text):
        raise ValueError("must be an event type, a prefix such as ntf.task.*, or *")
    return text


Url = Annotated[str, Field(max_length=2000), AfterValidator(_url)]
Pattern = Annotated[str, Field(max_length=200), AfterValidator(_pattern)]
Patterns = Annotated[list[Pattern], Field(min_length=1, max_length=100)]
Description = Annotated[Text, Field(max_length=200)]


class NewEndpoint(Model):
    url: Url
    event_types: Patterns
    description: Description | None = None


class EndpointChange(Patch):
    """Omitted fields stay as they were."""

    url: Url | None = None
    event_types: Patterns | None = None
    description: Description | None = None
    enabled: bool | None = None


class Backlog(BaseModel):
    pending: int = Field(default=0, description="Events that are still being tried")
    dead_letters: int = Field(default=0, description="Events that wait for a replay")
    dead_letters_kept_until: datetime | None = Field(
        default=None, description="When retention reaches the oldest dead letter"
    )


class Endpoint(Backlog):
    id: UUID
    url: str
    event_types: list[str]
    description: str | None
    disabled_reason: str | None
    failing_since: datetime | None
    created_at: datetime
    warnings: Warnings = ()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def enabled(self) -> bool:
        return self.disabled_reason is None


class EndpointWithSecret(Endpoint):
    secret: str = Field(repr=False, description="Shown this once")


class Rotation(Model):
    overlap_hours: int = Field(24, ge=0, le=24, description="How long older secrets still sign")


class WebhookDelivery(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: UUID
    endpoint_id: UUID
    message_id: UUID = Field(description="The webhook-id header")
    type: str
    status: Status
    reason: str | None
    attempts: int
    not_before: datetime
    created_at: datetime
    finished_at: datetime | None
    replayed_at: datetime | None
    events: list[DeliveryEvent] = Field(description="The attempt log, oldest first")


class WebhookDeliveryDetail(WebhookDelivery):
    payload: dict[str, Any] | None


class DeliveryFilter(Paging):
    status: Status | None = None
    type: Text | None = None
    dead: bool = Field(False, description="Only dead letters: failed, and not yet replayed")


class Replay(Model):
    delivery_id: UUID | None = None
    since: Instant | None = None
    only_failed: bool = Field(True, description="With `since`: false sends successes again too")

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if (self.delivery_id is None) == (self.since is None):
            raise ValueError(
                Phrase("%(own_field)s is required", own_field="since").in_api(
                    "give either delivery_id or since"
                )
            )
        return self


class Replayed(BaseModel):
    replayed: int
