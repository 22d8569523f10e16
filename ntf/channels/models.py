"""What the channel operations take and give."""

from datetime import date, datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from ntf.channels.provider import Channel, Pace
from ntf.channels.registry import KnownChannel
from ntf.paging import Paging
from ntf.values import Data, Key, Model, Name, Patch, Text


class AccountInput(Model):
    provider: Key
    name: Key | None = Field(None, description="The provider's key, unless two would share it")
    settings: Data = Field({}, repr=False, description="A secret that is left out is kept")
    pace: Pace | None = Field(None, description="Kept if left out; a null limit is the default")


class ChannelInput(Patch):
    """A field that is left out stays as it was."""

    providers: list[AccountInput] = Field(
        [], max_length=5, description="In order of failover; none returns to the defaults"
    )
    monthly_cap: int | None = Field(None, ge=0, le=1_000_000_000)
    enabled: bool | None = None


class Problem(BaseModel):
    reason: str
    at: datetime
    since: datetime


class AccountView(BaseModel):
    name: str
    provider: str
    settings: dict[str, Any] = Field(description="Without secrets; empty for a default account")
    secrets_set: list[str]
    secrets_version: int = Field(1, description="Goes up whenever one of them changes")
    callback_url: str | None
    pace: Pace = Field(description="As it was set")
    pace_in_force: Pace
    problem: Problem | None = Field(description="The latest failure, until a send succeeds")


class ChannelView(BaseModel):
    channel: Channel
    enabled: bool
    uses_defaults: bool
    providers: list[AccountView]
    monthly_cap: int | None = Field(description="As the tenant set it")
    cap_in_force: int | None
    used_this_month: int | None


class ProviderKind(BaseModel):
    provider: str
    label: str
    channel: Channel
    settings_schema: dict[str, Any]


class MonthOfUsage(BaseModel):
    month: date
    channel: Channel
    messages: int
    units: int


class TestMessage(Model):
    to: Name | None = Field(None, description="An e-mail address or number; else the caller's own")
    provider: Key | None = Field(None, description="One account's name; else each is tried")
    dlt_template_id: Annotated[str, Field(pattern=r"^[0-9]{1,50}$")] | None = None
    body: Annotated[Text, Field(min_length=1, max_length=306)] | None = None
    template: Name = Field("hello_world", description="For WhatsApp, as are the next two")
    language: Name = "en_US"
    parameters: list[Name] = Field([], max_length=20)


class TestResult(BaseModel):
    provider: str
    outcome: Literal["SENT", "RETRY", "PERMANENT", "DEAD", "MISCONFIGURED"]
    reason: str | None


class Suppression(BaseModel):
    id: UUID
    channel: Channel
    address: str
    reason: str
    created_at: datetime
    expires_at: datetime | None


class SuppressionFilter(Paging):
    channel: KnownChannel | None = None
    address: Name | None = Field(None, description="Any part of it")
    person_id: Name | None = Field(None, description="Only the addresses in this profile")


class DeviceInput(Model):
    token: str = Field(pattern=r"^[!-~]+$", max_length=2000, repr=False)
    platform: Literal["ANDROID", "IOS", "WEB"] | None = None
    name: Name | None = None


class Device(BaseModel):
    id: UUID
    platform: str | None
    name: str | None
    registered_at: datetime


class Phone(BaseModel):
    number: str | None
    verified: bool
    code_pending: bool
    whatsapp_opt_in: bool


class Code(Model):
    code: str = Field(max_length=20, repr=False)


class OptIn(Model):
    opt_in: bool
