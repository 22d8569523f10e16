"""What a module declares: a notice type and its wording."""

import re
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, field_validator, model_validator

from ntf.channels import registry
from ntf.channels.provider import Channel
from ntf.values import Data, Key, Model, Name, Text

MAX_TEMPLATE_BYTES = 16 * 1024
SHIPPED_PREFIX = "ntf."
CHAT = "CHAT"  # Among a type's channels, it stands for every chat platform.
_LOCALE = re.compile(r"[a-z]{2,3}(-[A-Za-z0-9]{2,8}){0,2}")
_ADDRESS = re.compile(r"(https?://[^/\s]|/(?![/\\]))[^\s{}]*")
PLACEHOLDER = re.compile(r"\{\{ *([\w.]+) *\}\}")


class Category(StrEnum):
    APPROVAL = "APPROVAL"
    TASK = "TASK"
    REMINDER = "REMINDER"
    STATUS = "STATUS"
    MENTION = "MENTION"
    ACCOUNT = "ACCOUNT"
    SECURITY = "SECURITY"
    BILLING = "BILLING"
    SYSTEM = "SYSTEM"


def normal_locale(locale: str) -> str:
    """`pt_br` and `PT-BR` are both `pt-BR`."""
    language, *rest = locale.strip().replace("_", "-").split("-")
    return "-".join([language.lower(), *(p.title() if len(p) == 4 else p.upper() for p in rest)])


def _locale(locale: str) -> str:
    if not _LOCALE.fullmatch(normal := normal_locale(locale)):
        raise ValueError("must be a locale such as en or hi-IN")
    return normal


def _source(source: str) -> str:
    if len(source.encode()) > MAX_TEMPLATE_BYTES:
        raise ValueError("is over the limit of 16 KB")
    return source


def _address(address: str) -> str:
    # The scheme is fixed here, so that no request's data can choose one.
    if not _ADDRESS.fullmatch(PLACEHOLDER.sub("x", address)):
        raise ValueError("must begin with https://, http:// or /, and may hold {{ data.field }}")
    return address


Locale = Annotated[str, AfterValidator(_locale)]
Source = Annotated[Text, AfterValidator(_source)]
Address = Annotated[Text, Field(max_length=1000), AfterValidator(_address)]


class ChannelWording(Model):
    title: Source | None = None
    body: Source | None = None


class SmsWording(Model):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    body: Source
    dlt_template_id: Name | None = None


class WhatsAppWording(Model):
    template: Name
    language: Name | None = None
    parameters: list[Source] = Field(default=[], max_length=20)


class Wording(Model):
    """One language's text. A channel uses `title` and `body` unless it has its own."""

    title: Source
    body: Source
    email: ChannelWording | None = None
    push: ChannelWording | None = None
    sms: SmsWording | None = None
    whatsapp: WhatsAppWording | None = None
    actions: dict[Key, Name] = Field(default={}, max_length=10)  # labels, by the action's key

    def sources(self) -> dict[str, str]:
        """Every template here, by the name of its field."""
        found: dict[str, str | None] = {"title": self.title, "body": self.body}
        for name, own in (("email", self.email), ("push", self.push)):
            if own:
                found |= {f"{name}.title": own.title, f"{name}.body": own.body}
        if self.sms:
            found["sms.body"] = self.sms.body
        for index, source in enumerate(self.whatsapp.parameters if self.whatsapp else ()):
            found[f"whatsapp.parameters.{index}"] = source
        return {field: source for field, source in found.items() if source is not None}


class Action(Model):
    """A button: it opens `url`, or asks the module for `operation`. Any of `roles` may use it."""

    key: Key
    label: Name
    url: Address | None = None
    operation: Key | None = None
    roles: list[Key] = Field(default=[], max_length=20)

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if (self.url is None) == (self.operation is None):
            raise ValueError("give either url or operation")
        return self


class Channels(Model):
    supported: list[Channel] = Field(default=[Channel.IN_APP, Channel.EMAIL], max_length=50)
    default: list[Channel] | None = Field(default=None, max_length=50)

    @field_validator("supported", "default")
    @classmethod
    def _each_chat_platform(cls, given: list[Channel] | None) -> list[Channel] | None:
        if not given or CHAT not in given:
            return given
        return registry.in_order({*given, *registry.chat_providers()} - {CHAT})

    @model_validator(mode="after")
    def _defaults_are_supported(self) -> Self:
        if extra := set(self.default or ()) - {Channel.IN_APP, *self.supported}:
            raise ValueError(f"{', '.join(sorted(extra))} is a default but is not supported")
        return self


class NoticeType(Model):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    key: Key
    application: Key
    release: Name | None = None
    label: Name | None = None
    status: Literal["ACTIVE", "RETIRED"] = "ACTIVE"
    category: Category
    preference_mode: Literal["OPTIONAL", "MANDATORY"] = "OPTIONAL"
    severity: Literal["INFO", "WARNING", "URGENT"] = "INFO"
    delivery_requirement: Literal["BEST_EFFORT", "REQUIRED"] = "BEST_EFFORT"
    channels: Channels = Channels()
    audience_kinds: list[Literal["PEOPLE", "ROLES", "SYSTEM"]] = Field(
        default=["PEOPLE", "ROLES"], min_length=1, max_length=3
    )
    destination: Address | None = None
    actions: list[Action] = Field(default=[], max_length=10)
    collapse_seconds: float = Field(default=120, ge=0, le=86_400)
    expiry_hours: float = Field(default=168, gt=0, le=8784)
    replacement_scope: Literal["ANY", "OCCURRENCE", "NONE"] = "ANY"
    data_schema: Data
    examples: list[Data] = Field(min_length=1, max_length=10)
    templates: dict[Locale, Wording] = Field(max_length=50)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if "en" not in self.templates:
            raise ValueError("templates: English wording, under en, is required")
        if len({action.key for action in self.actions}) < len(self.actions):
            raise ValueError("actions: two have the same key")
        return self

    @property
    def mandatory(self) -> bool:
        return self.preference_mode == "MANDATORY"

    @cached_property
    def supported(self) -> tuple[Channel, ...]:
        return tuple(registry.in_order([Channel.IN_APP, *self.channels.supported]))

    @cached_property
    def defaults(self) -> frozenset[Channel]:
        chosen = set(self.supported if self.channels.default is None else self.channels.default)
        if self.mandatory:
            chosen |= {Channel.IN_APP, Channel.EMAIL}.intersection(self.supported)
        return frozenset(chosen)

    @cached_property
    def fields(self) -> tuple[str, ...]:
        return tuple(self.data_schema.get("properties", {}))

    @cached_property
    def person_fields(self) -> tuple[str, ...]:
        """Fields that hold a person's id, which wording shows as their name."""
        return tuple(
            name
            for name, schema in self.data_schema.get("properties", {}).items()
            if isinstance(schema, dict) and schema.get("format") == "person"
        )
