"""Approved templates through Meta's WhatsApp Cloud API, and its signed status callbacks."""

import hmac
import time
from collections.abc import Mapping
from datetime import timedelta

import httpx
from pydantic import AliasPath, BaseModel, Field, SecretStr, ValidationError

from ntf.channels.provider import (
    CALLBACK_LIFETIME,
    Answer,
    Callback,
    Channel,
    Dead,
    ForgedCallback,
    Message,
    Misconfigured,
    Permanent,
    Progress,
    Provider,
    Report,
    Retry,
    Sent,
    WhatsAppTemplate,
)
from ntf.channels.providers import http
from ntf.net.addresses import AddressError, AddressGuard
from ntf.net.http import retry_after

_TOO_OFTEN_TO_ONE_NUMBER = 131056
_THROTTLED = {4, 80007, 130429, _TOO_OFTEN_TO_ONE_NUMBER}
_RETRY = {1, 2, 131000, 131016, 131057, 133004} | _THROTTLED
_PERMANENT = {
    *(100, 131008, 131009, 131047, 131049, 132000, 132001, 132005, 132007, 132012, 132018),
    130497,  # The account may not write to that country; others still work.
    131050,  # The person has stopped marketing templates, and still takes the rest.
}
_ACCOUNT = {0, 3, 10, 33, 190, 368, 131031, 131037, 131042, 131048, 132015, 132016, 133010}
_DEAD = {131026: Dead("not_on_whatsapp", lasts=timedelta(days=7))}  # Or only an outdated app.
_NO_SUCH_NUMBER_ID = (100, 33)
_PROGRESS = {"delivered": Progress.DELIVERED, "read": Progress.READ, "failed": Progress.FAILED}
_LONGEST_PARAMETER = 1024


class WhatsAppSettings(http.HttpSettings):
    phone_number_id: str = Field(title="Phone number ID", pattern=r"^[0-9]{1,30}$")
    access_token: http.Token
    app_secret: SecretStr | None = Field(None, description="Checks status callbacks")
    verify_token: SecretStr | None = Field(
        None, description="Any text; give Meta the same one with the callback URL"
    )
    api_version: str = Field("v23.0", title="API version", pattern=r"^v[0-9]{1,3}\.[0-9]$")


class _Reply(BaseModel):
    reference: str | None = Field(None, validation_alias=AliasPath("messages", 0, "id"))
    code: int | None = Field(None, validation_alias=AliasPath("error", "code"))
    subcode: int | None = Field(None, validation_alias=AliasPath("error", "error_subcode"))


class _Status(BaseModel):
    id: str
    status: str
    timestamp: int
    recipient_id: str | None = None
    echo: str = Field("", alias="biz_opaque_callback_data")
    code: int | None = Field(None, validation_alias=AliasPath("errors", 0, "code"))


class _Change(BaseModel):
    number: str | None = Field(
        None, validation_alias=AliasPath("value", "metadata", "phone_number_id")
    )
    statuses: list[_Status] = Field([], validation_alias=AliasPath("value", "statuses"))


class _Entry(BaseModel):
    changes: list[_Change] = []


class _Statuses(BaseModel):
    entry: list[_Entry]


class WhatsAppProvider(Provider[WhatsAppSettings]):
    channel = Channel.WHATSAPP
    label = "WhatsApp Cloud API"
    settings_model = WhatsAppSettings

    def __init__(self, settings: WhatsAppSettings, guard: AddressGuard) -> None:
        super().__init__(settings, guard)
        self._http = http.client(
            settings, "https://graph.facebook.com", guard, settings.access_token
        )

    async def send(self, message: Message) -> Answer:
        if message.whatsapp is None:
            return Permanent("no_whatsapp_template")
        try:
            response = await self._http.post(
                f"/{self.settings.api_version}/{self.settings.phone_number_id}/messages",
                json={
                    "messaging_product": "whatsapp",
                    "to": message.address,
                    "type": "template",
                    "template": _template(message.whatsapp),
                    "biz_opaque_callback_data": f"ntf/{message.tenant}/{message.id}",
                },
            )
        except (httpx.HTTPError, AddressError) as error:
            return http.unreachable("whatsapp", error)
        try:
            reply = _Reply.model_validate_json(response.content)
        except ValidationError:
            reply = _Reply.model_validate({})
        if reply.reference:
            return Sent(reply.reference)
        if (reply.code, reply.subcode) == _NO_SUCH_NUMBER_ID:
            return Misconfigured("whatsapp_unknown_phone_number_id")
        known = _classify(reply.code, retry_after(response.headers))
        return known or http.by_status("whatsapp", response.status_code, response.headers)

    def handshake(self, query: Mapping[str, str]) -> str:
        token = self.settings.verify_token
        if not token or query.get("hub.mode") != "subscribe":
            raise ForgedCallback
        _compare(query.get("hub.verify_token", ""), token.get_secret_value())
        return query.get("hub.challenge", "")

    async def receive(self, callback: Callback) -> list[Report]:
        secret = self.settings.app_secret
        if not secret:
            raise ForgedCallback
        digest = hmac.digest(secret.get_secret_value().encode(), callback.body, "sha256")
        _compare(callback.headers.get("x-hub-signature-256", ""), f"sha256={digest.hex()}")
        oldest = time.time() - CALLBACK_LIFETIME.total_seconds()
        return [
            _report(status)
            for entry in _Statuses.model_validate_json(callback.body).entry
            for change in entry.changes
            for status in change.statuses
            # One Meta app reports on all its numbers, and on what other software sends from them.
            if change.number == self.settings.phone_number_id and status.echo.startswith("ntf/")
            if status.status in _PROGRESS and status.timestamp > oldest
        ]

    async def close(self) -> None:
        await self._http.aclose()


def _template(template: WhatsAppTemplate) -> dict[str, object]:
    # Meta refuses a parameter that is empty or holds a line break, a tab or a run of spaces.
    texts = (" ".join(value.split())[:_LONGEST_PARAMETER] or "-" for value in template.parameters)
    parameters = [{"type": "text", "text": text} for text in texts]
    return {
        "name": template.name,
        "language": {"code": template.language},
        "components": [{"type": "body", "parameters": parameters}] if parameters else [],
    }


def _classify(
    code: int | None, after: timedelta | None = None
) -> Retry | Permanent | Dead | Misconfigured | None:
    reason = f"whatsapp_{code}"
    if code in _RETRY:
        to_one = code == _TOO_OFTEN_TO_ONE_NUMBER
        return Retry(reason, after, throttled=code in _THROTTLED, of_recipient=to_one)
    if code in _PERMANENT:
        return Permanent(reason)
    if code in _ACCOUNT:
        return Misconfigured(reason)
    return _DEAD.get(code or 0)


def _report(status: _Status) -> Report:
    _, tenant, message_id = status.echo.split("/")
    failure = _classify(status.code) or Permanent(f"whatsapp_{status.code or 'failed'}")
    return Report(
        reference=status.id,
        progress=_PROGRESS[status.status],
        problem=failure if status.status == "failed" else None,
        address=status.recipient_id and f"+{status.recipient_id}",
        tenant=tenant,
        message_id=message_id,
    )


def _compare(given: str, expected: str) -> None:
    if not hmac.compare_digest(given.encode(errors="replace"), expected.encode()):
        raise ForgedCallback
