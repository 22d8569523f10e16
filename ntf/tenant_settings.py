"""What a tenant's admins set. Only values that differ from these defaults need be stored."""

from datetime import time
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from babel.numbers import is_currency
from pydantic import AfterValidator, ConfigDict, Field

from ntf.brand.colours import Colour
from ntf.values import Model, Name, RoleKey, WallClock, Zone, open_enum
from ntf.values.host_links import InboxLink, RequestLink, TaskLink
from ntf.values.origins import Origin

SYSTEM_TENANT = "system"
SECOND_ADMIN = "publishing.second_admin"


def _currency(code: str) -> str:
    if not is_currency(code):
        raise ValueError("must be a currency's code, such as INR or GBP")
    return code


def _one_line(name: str) -> str:
    if not (words := name.split()):
        raise ValueError("must not be empty")
    return " ".join(words)


class QuietHours(Model):
    start: WallClock = time(21)
    end: WallClock = time(8)


class TenantSettings(Model):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    timezone: Zone = "UTC"
    currency: Annotated[str, AfterValidator(_currency)] | None = None
    fallback_approver_role: RoleKey = "hr_manager"
    delegation_max_days: int = Field(default=60, ge=1, le=3660, alias="delegation.max_days")
    delegation_bar_reports: bool = Field(default=False, alias="delegation.bar_reports")
    decisions_allow_temporal: bool = Field(default=True, alias="decisions.allow_temporal")
    publishing_second_admin: bool = Field(default=False, alias=SECOND_ADMIN)
    questions_max_pause_hours: float = Field(
        default=72, ge=0, le=8760, alias="questions.max_pause_hours"
    )
    quiet_hours: QuietHours | None = QuietHours()
    digest_email: Literal["OFF", "DAILY"] = Field(default="OFF", alias="digest.email")
    digest_hour: int = Field(default=9, ge=0, le=23, alias="digest.hour")
    channels_enabled: tuple[Annotated[str, Field(pattern=open_enum.PATTERN)], ...] = Field(
        default=("IN_APP", "EMAIL", "PUSH"), max_length=50, alias="channels.enabled"
    )
    webhooks_max_attempts: int = Field(default=8, ge=1, le=20, alias="webhooks.max_attempts")
    webhooks_retry_seconds: tuple[Annotated[float, Field(ge=1, le=86400)], ...] = Field(
        default=(5, 300, 1800, 7200, 18000, 28800, 28800),
        min_length=1,
        max_length=19,
        alias="webhooks.retry_seconds",
    )
    retention_days: int = Field(default=180, ge=1, le=3660, alias="retention.days")
    embed_origins: tuple[Origin, ...] = Field(default=(), max_length=50, alias="embed.origins")
    brand_name: Annotated[Name, AfterValidator(_one_line)] | None = Field(
        default=None, alias="brand.name"
    )
    brand_colour: Colour | None = Field(default=None, alias="brand.colour")
    links_task: TaskLink | None = Field(default=None, alias="links.task")
    links_request: RequestLink | None = Field(default=None, alias="links.request")
    links_inbox: InboxLink | None = Field(default=None, alias="links.inbox")
    sign_in_email_link: bool = Field(default=True, alias="sign_in.email_link")

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)
