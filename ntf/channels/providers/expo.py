"""Push through Expo, whose receipts come some minutes after its tickets."""

from collections.abc import Sequence
from datetime import timedelta

import httpx
from pydantic import AliasPath, BaseModel, Field, ValidationError

from ntf.channels.provider import (
    Answer,
    Channel,
    Dead,
    Message,
    Misconfigured,
    Permanent,
    Progress,
    Provider,
    Report,
    Retry,
    Sent,
)
from ntf.channels.providers import http, push
from ntf.net.addresses import AddressError, AddressGuard

_ERRORS: dict[str | None, Retry | Permanent | Dead | Misconfigured] = {
    "DeviceNotRegistered": Dead("device_not_registered"),
    "MessageRateExceeded": Retry("expo_MessageRateExceeded", throttled=True, of_recipient=True),
    "MessageTooBig": Permanent("expo_MessageTooBig"),
    "InvalidCredentials": Misconfigured("expo_InvalidCredentials"),
    "MismatchSenderId": Misconfigured("expo_MismatchSenderId"),
    "UNAUTHORIZED": Misconfigured("expo_UNAUTHORIZED"),
    "PUSH_TOO_MANY_EXPERIENCE_IDS": Permanent("expo_PUSH_TOO_MANY_EXPERIENCE_IDS"),
    "PUSH_TOO_MANY_NOTIFICATIONS": Permanent("expo_PUSH_TOO_MANY_NOTIFICATIONS"),
}


class ExpoSettings(http.HttpSettings):
    access_token: http.Token | None = Field(
        None, description="Needed when the project has enhanced push security"
    )
    android_channel_id: str | None = Field(None, title="Android channel ID", max_length=100)


class _Outcome(BaseModel):
    """A ticket or a receipt."""

    status: str
    id: str | None = None
    error: str | None = Field(None, validation_alias=AliasPath("details", "error"))

    def problem(self) -> Retry | Permanent | Dead | Misconfigured | None:
        return None if self.status == "ok" else _ERRORS.get(self.error, Permanent("expo_refused"))


class _Tickets(BaseModel):
    data: list[_Outcome] = []
    error: str | None = Field(None, validation_alias=AliasPath("errors", 0, "code"))


class _Receipts(BaseModel):
    data: dict[str, _Outcome]


class ExpoProvider(Provider[ExpoSettings]):
    channel = Channel.PUSH
    label = "Expo"
    settings_model = ExpoSettings
    receipts_after = timedelta(minutes=15)

    def __init__(self, settings: ExpoSettings, guard: AddressGuard) -> None:
        super().__init__(settings, guard)
        self._http = http.client(settings, "https://exp.host", guard, settings.access_token)

    def accepts(self, address: str) -> bool:
        return bool(push.EXPO_TOKEN.fullmatch(address))

    async def send(self, message: Message) -> Answer:
        fields = {
            "to": message.address,
            "title": message.title,
            "body": push.fitted_body(message),
            "data": push.data(message),
            "badge": message.badge,
            "priority": "high",
            "sound": "default",  # Without it, iOS is silent.
            # A repeated send replaces the first: by the collapse id on iOS, by the tag on Android.
            "collapseId": message.id,
            "tag": message.id,
            "channelId": self.settings.android_channel_id,
        }
        # One to a request: Expo refuses a whole batch whose tokens belong to two projects.
        payload = [{name: value for name, value in fields.items() if value is not None}]
        try:
            response = await self._http.post("/--/api/v2/push/send", json=payload)
        except (httpx.HTTPError, AddressError) as error:
            return http.unreachable("expo", error)
        try:
            tickets = _Tickets.model_validate_json(response.content)
        except ValidationError:
            tickets = _Tickets.model_validate({})
        if tickets.data:
            return tickets.data[0].problem() or Sent(tickets.data[0].id)
        fallback = http.by_status("expo", response.status_code, response.headers)
        return _ERRORS.get(tickets.error, fallback)

    async def receipts(self, references: Sequence[str]) -> list[Report]:
        try:
            response = await self._http.post(
                "/--/api/v2/push/getReceipts", json={"ids": list(references)}
            )
            receipts = _Receipts.model_validate_json(response.content).data
        except (httpx.HTTPError, AddressError, ValidationError):
            return []  # They are asked for again.
        return [
            Report(
                reference=reference,
                progress=Progress.FAILED if receipt.problem() else Progress.DELIVERED,
                problem=receipt.problem(),
            )
            for reference, receipt in receipts.items()
            if reference in references
        ]

    async def close(self) -> None:
        await self._http.aclose()
