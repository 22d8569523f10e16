"""The small protocol that every provider speaks: one message in, one answer out.

A reason is a short code such as `smtp_451`. It is stored, logged and shown to admins, so it never
holds content, an address or the text of an exception.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import timedelta
from enum import StrEnum
from typing import ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo

from ntf.channels.cards import Card, Contact
from ntf.net.addresses import AddressGuard
from ntf.values.open_enum import OpenEnum

# The `Message.type` of the two messages that are not notices.
TEST_MESSAGE = "ntf.channel_test"
VERIFICATION_MESSAGE = "ntf.verification_code"

# Reports are remembered this long, to know a repeat. An older callback must be ignored.
CALLBACK_LIFETIME = timedelta(days=14)


class Channel(OpenEnum):
    """A provider may bring another, as `Channel("PAGER")`. `registry.channels` has them all."""

    IN_APP = "IN_APP"
    EMAIL = "EMAIL"
    PUSH = "PUSH"
    SMS = "SMS"
    WHATSAPP = "WHATSAPP"


@dataclass(frozen=True, slots=True)
class Traits:
    """What the rest of NTF needs to know of a channel."""

    label: str
    address: Literal["email", "phone", "device"] = "email"  # What a message is sent to.
    intrusive: bool = True  # Quiet hours hold it.


@dataclass(frozen=True, slots=True)
class WhatsAppTemplate:
    """A template that Meta has approved, and the values of its body's variables in order."""

    name: str
    language: str
    parameters: tuple[str, ...] = field(default=(), repr=False)


@dataclass(frozen=True, slots=True)
class InlineImage:
    """An image that travels in an e-mail, whose HTML shows it as `cid:` and this id."""

    content_id: str
    png: bytes = field(repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    """What to send to one address. Its repr shows ids only, so it is safe in a log."""

    id: str  # The delivery's: the same on every attempt.
    tenant: str
    type: str | None = None  # The notice type's key.
    address: str = field(repr=False)  # An e-mail address, an E.164 number or a device token.
    title: str = field(repr=False)
    body: str = field(repr=False)
    html: str | None = field(default=None, repr=False)
    logo: InlineImage | None = field(default=None, repr=False)
    link: str | None = field(default=None, repr=False)
    badge: int | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    dlt_template_id: str | None = field(default=None, repr=False)
    whatsapp: WhatsAppTemplate | None = field(default=None, repr=False)
    card: Card | None = field(default=None, repr=False)  # These two are for chat.
    contacts: Sequence[Contact] = field(default=(), repr=False)


@dataclass(frozen=True, slots=True)
class Sent:
    """The provider has taken the message; `reference` is its id there.

    `warning` is a reason why the account may drop messages in silence. Admins are told of it.
    `contact` is the account that a chat message went to, whose clicks then count as the person's.
    """

    reference: str | None = None
    warning: str | None = field(default=None, kw_only=True)
    contact: Contact | None = field(default=None, kw_only=True, repr=False)


@dataclass(frozen=True, slots=True)
class Retry:
    """It may work later: not before `after`, when the provider has named a time.

    `throttled`: the provider asks us to slow down, which uses up no retry.
    `of_recipient`: only this address is in trouble, so the account is not failing.
    `unreached`: the provider never saw the message, so it is held and uses up no retry.
    """

    reason: str
    after: timedelta | None = None
    _: KW_ONLY
    # These follow from the provider's answer, so they do not tell two answers apart.
    throttled: bool = field(default=False, compare=False)
    of_recipient: bool = field(default=False, compare=False)
    unreached: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class Permanent:
    """This provider will never take this message. The address may be fine."""

    reason: str


@dataclass(frozen=True, slots=True)
class Dead:
    """The address takes no messages: for `lasts`, or else until an admin clears it."""

    reason: str
    lasts: timedelta | None = None


@dataclass(frozen=True, slots=True)
class Misconfigured:
    """The credentials or the account are wrong: admins are told, and the message is kept."""

    reason: str


Answer = Sent | Retry | Permanent | Dead | Misconfigured


class Progress(StrEnum):
    """What became of a sent message. Reports come in any order; a later member here wins."""

    FAILED = "FAILED"
    DELIVERED = "DELIVERED"
    READ = "READ"
    BOUNCED = "BOUNCED"
    COMPLAINED = "COMPLAINED"


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """A provider's later word on a message, from a callback or a receipt."""

    reference: str
    progress: Progress
    problem: Retry | Permanent | Dead | Misconfigured | None = None
    address: str | None = field(default=None, repr=False)
    tenant: str | None = None  # These two are known when the provider echoes them.
    message_id: str | None = None

    def __post_init__(self) -> None:
        named = (self.reference, self.address, self.tenant, self.message_id)
        if not all(is_identifier(text) for text in named if text):
            raise ValueError("the report holds something that is not an identifier")


def is_identifier(text: str) -> bool:
    """What a provider says is stored and indexed only if it passes this."""
    return text.isprintable() and len(text.encode()) <= 2000


@dataclass(frozen=True, slots=True)
class Callback:
    """An HTTP request that claims to come from a provider. Header names are in lower case."""

    body: bytes = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)


class ForgedCallback(Exception):
    """The callback is not from this account."""


class Pace(BaseModel):
    """The most that all workers together send through one account."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    connections: int | None = Field(default=None, ge=1, le=1000, description="Sends at once")
    per_minute: int | None = Field(default=None, ge=1, le=1_000_000, description="In any minute")
    per_day: int | None = Field(default=None, ge=1, le=1_000_000_000, description="In any 24 hours")

    def over(self, defaults: "Pace") -> "Pace":
        return defaults.model_copy(update=self.model_dump(exclude_none=True))


class ProviderSettings(BaseModel):
    """What an admin fills in. `SecretStr` fields are never shown again.

    A validator that allows a tenant less than the operator asks `tenant_guard`.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, hide_input_in_errors=True
    )

    def hosts(self) -> list[str]:
        """The hosts named here, which must pass the address check when a tenant saves them."""
        return []


def tenant_guard(info: ValidationInfo) -> AddressGuard | None:
    """The guard that these settings answer to, or None if they are the operator's."""
    return info.context if isinstance(info.context, AddressGuard) else None


SettingsT = TypeVar("SettingsT", bound=ProviderSettings)


class Provider(ABC, Generic[SettingsT]):
    """One account with one service. It lives long, and `send` is called concurrently."""

    channel: ClassVar[Channel]
    traits: ClassVar[Traits | None] = None  # Of a channel that this provider brings.
    label: ClassVar[str]
    settings_model: ClassVar[type[ProviderSettings]]
    receipts_after: ClassVar[timedelta | None] = None  # When to call `receipts`, if ever.

    def __init__(self, settings: SettingsT, guard: AddressGuard) -> None:
        self.settings = settings
        self.guard = guard

    def accepts(self, address: str) -> bool:
        """False for an address of another service, such as an Expo token offered to FCM."""
        return True

    def default_pace(self) -> Pace:
        """The limits that the service is known to set. An admin's own take their place."""
        return Pace()

    @abstractmethod
    async def send(self, message: Message) -> Answer:
        """Try once, without sleeping or retrying: the caller owns the timers."""

    async def receipts(self, references: Sequence[str]) -> list[Report]:
        """What is known by now of up to 1,000 sent messages. The rest are asked for again."""
        return []

    async def receive(self, callback: Callback) -> list[Report]:
        """Check a callback's signature and read it. Raise `ValueError` if it is malformed."""
        raise ForgedCallback

    def handshake(self, query: Mapping[str, str]) -> str:
        """Answer the GET with which a provider checks its callback URL."""
        raise ForgedCallback

    async def close_idle(self) -> None:
        """Called after each send if the pace limits connections, so that none is kept open."""

    async def close(self) -> None:
        """Release connections."""
