"""What producers and people send in: requests and preferences."""

from functools import lru_cache
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field, field_validator

from ntf.channels.provider import Channel
from ntf.notices.types.definitions import Category, NoticeType
from ntf.phrases import Phrase
from ntf.tenant_settings import QuietHours
from ntf.values import Data, Instant, Key, Model, Name, PersonId, Subject, at_most

Outcome = Literal[
    "PENDING",
    "ACCEPTED",
    "EMPTY_AUDIENCE",
    "INVALID",
    "REPLACED",
    "EXPIRED",
    "CANCELLED",
    "DISABLED",
    "FAILED",
]
REPLAYABLE = ("INVALID", "DISABLED", "EMPTY_AUDIENCE", "FAILED")
Switches = Annotated[dict[Channel, bool], *at_most(10)]


class Audience(Model):
    # More than 200 may be named, since exclusions and leavers come off before the count.
    people: list[PersonId] = Field(default=[], max_length=1000)
    roles: list[Key] = Field(default=[], max_length=20)
    system: bool = False


class NoticeRequest(Model):
    type: Key
    repeat_key: Name
    audience: Audience
    exclude: list[PersonId] = Field(default=[], max_length=1000)
    actor: PersonId | None = None
    subject: Subject | None = None
    scope: Name | None = None
    data: Data = Field(default_factory=dict)
    occurrence: Name | None = None
    replaces: Name | None = None
    not_before: Instant | None = None
    expires_at: Instant | None = None
    correlation_id: Name | None = None


class EventRequest(NoticeRequest):
    """What a subscription makes of an event. No producer can give these fields."""

    data: dict[str, Any] = Field(default_factory=dict)  # A full context and more fits here.
    task_id: UUID | None = None  # Its notices last exactly as long as this task.
    shipped: bool = False


class CancelRequest(Model):
    repeat_key: Name


class Preferences(Model):
    """One person's choices. Whatever is left out follows the type or the tenant."""

    channels: Switches = Field(default_factory=dict)
    categories: dict[Category, Switches] = Field(default_factory=dict, max_length=50)
    types: dict[Key, Switches] = Field(default_factory=dict, max_length=1000)
    quiet_hours: QuietHours | Literal["OFF"] | None = None
    digest: Literal["OFF", "DAILY"] | None = None
    digest_hour: int | None = Field(default=None, ge=0, le=23)

    @field_validator("quiet_hours", mode="before")
    @classmethod
    def _hours_or_off(cls, value: Any) -> Any:
        """Left to the union, one mistake would be reported twice, under made-up field names."""
        if isinstance(value, dict):
            return QuietHours.model_validate(value)
        if value in (None, "OFF") or isinstance(value, QuietHours):
            return value
        raise ValueError(
            Phrase("give two different times, such as 21:00 and 08:00").in_api(
                'must be {"start": "21:00", "end": "08:00"}, "OFF" or null'
            )
        )

    def choice(self, type: NoticeType, channel: Channel) -> tuple[bool, str]:
        """Whether the channel is wanted, and what decides it. The narrowest preference wins."""
        default = channel in type.defaults
        if default and type.mandatory:
            return True, "mandatory"
        for level, switches in (
            ("type", self.types.get(type.key)),
            ("category", self.categories.get(type.category)),
            ("channel", self.channels),
        ):
            if switches and channel in switches:
                return switches[channel], f"{level}_preference"
        return default, "default" if default else "not_a_default"


@lru_cache(maxsize=4096)
def stored_preferences(document: str | None) -> Preferences:
    return Preferences.model_validate_json(document or "{}")
