"""Finds providers by key: those that ship with NTF, and any in the `ntf.providers` entry points."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from ntf.channels.provider import Provider, ProviderSettings
from ntf.net.addresses import AddressGuard
from ntf.phrases import Phrase
from ntf.values import suggest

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


@cache
def installed() -> Mapping[str, EntryPoint]:
    shipped = {
        key: EntryPoint(key, f"ntf.channels.providers.{name}", GROUP)
        for key, name in _SHIPPED.items()
    }
    return shipped | {e.name: e for e in entry_points(group=GROUP) if e.name not in shipped}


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
