"""Finds providers, shipped or in the `ntf.providers` entry points, and the channels they bring."""

import logging
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Annotated, Any, cast

from pydantic import AfterValidator

from ntf.channels.chat import ChatProvider
from ntf.channels.provider import Channel, Provider, ProviderSettings, Traits
from ntf.errors import Invalid
from ntf.net.addresses import AddressGuard
from ntf.phrases import Phrase
from ntf.values import suggest

log = logging.getLogger(__name__)

GROUP = "ntf.providers"

# Named rather than imported, so a process pays for boto3 or pyfcm only if it uses them.
_SHIPPED = {
    "smtp": "smtp:SmtpProvider",
    "microsoft365": "xoauth2:Microsoft365Provider",
    "gmail": "xoauth2:GmailProvider",
    "google_workspace": "xoauth2:GoogleWorkspaceProvider",
    "ses": "ses:SesProvider",
    "fcm": "fcm:FcmProvider",
    "expo": "expo:ExpoProvider",
    "sns": "sns:SnsProvider",
    "whatsapp": "whatsapp:WhatsAppProvider",
}
# These bring a channel of their own, so every process imports them.
_SHIPPED_WITH_CHANNEL = {
    "slack": "slack:SlackProvider",
    "teams": "teams.provider:TeamsProvider",
}

_BUILT_IN = {
    Channel.IN_APP: Traits(Phrase("In the app"), intrusive=False),
    Channel.EMAIL: Traits(Phrase("E-mail"), intrusive=False),
    Channel.PUSH: Traits(Phrase("Push"), "device"),
    Channel.SMS: Traits(Phrase("SMS"), "phone"),
    Channel.WHATSAPP: Traits(Phrase("WhatsApp"), "phone"),
}


@cache
def installed() -> Mapping[str, EntryPoint]:
    shipped = {
        key: EntryPoint(key, f"ntf.channels.providers.{name}", GROUP)
        for key, name in (_SHIPPED | _SHIPPED_WITH_CHANNEL).items()
    }
    return shipped | {e.name: e for e in entry_points(group=GROUP) if e.name not in shipped}


@cache
def _founders() -> Mapping[Channel, str]:
    """Each channel that a provider brings, with the key of the first that does."""
    found: dict[Channel, str] = {}
    for key in [key for key in installed() if key not in _SHIPPED]:
        try:
            found.setdefault(Channel(provider_class(key).channel), key)
        except Exception as error:  # One broken package must not stop the other channels.
            log.error("The provider %s cannot be loaded: %s", key, type(error).__name__)
    return {channel: key for channel, key in found.items() if channel not in _BUILT_IN}


@cache
def channels() -> Mapping[Channel, Traits]:
    """Every channel that this process knows, in the order in which they are shown."""
    kinds = {channel: provider_class(key) for channel, key in _founders().items()}
    return _BUILT_IN | {c: kind.traits or Traits(kind.label) for c, kind in kinds.items()}


@cache
def chat_providers() -> Mapping[Channel, str]:
    """The channels on which a task can be decided, each with its provider's key."""
    founders = _founders().items()
    return {c: key for c, key in founders if issubclass(provider_class(key), ChatProvider)}


def chat_provider(channel: Channel) -> type[ChatProvider[Any]]:
    return cast(type[ChatProvider[Any]], provider_class(chat_providers()[channel]))


def outside_channels() -> list[Channel]:
    return [channel for channel in channels() if channel != Channel.IN_APP]


def traits(channel: Channel) -> Traits:
    """What is stored may name a channel whose package has been removed."""
    return channels().get(channel) or Traits(channel)


def in_order(names: Iterable[str]) -> list[Channel]:
    """Each once: the known ones as they are shown, then any others."""
    given = set(map(Channel, names))
    return [channel for channel in channels() if channel in given] + sorted(given - {*channels()})


def known(channel: Channel) -> Channel:
    if channel not in channels():
        hint = suggest(channel, map(str, channels()))
        raise ValueError(
            Phrase("there is no channel %(name)r%(hint)s", name=str(channel), hint=hint)
        )
    return channel


KnownChannel = Annotated[Channel, AfterValidator(known)]


def check_known(field: str, names: Iterable[str]) -> None:
    """For a model that is also read back from the database, and so takes any name."""
    try:
        for channel in in_order(names):
            known(channel)
    except ValueError as error:
        raise Invalid.field(field, str(error)) from None


def provider_class(key: str) -> type[Provider[Any]]:
    if key not in installed():
        raise LookupError(
            Phrase("unknown provider %(name)r%(hint)s", name=key, hint=suggest(key, installed()))
        )
    kind: type[Provider[Any]] = installed()[key].load()
    return kind


def tenant_settings(key: str, values: Mapping[str, Any], guard: AddressGuard) -> ProviderSettings:
    """Settings as a tenant may have them, which is less than the operator may."""
    return provider_class(key).settings_model.model_validate(values, context=guard)
