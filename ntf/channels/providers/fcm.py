"""Push through Firebase Cloud Messaging."""

import threading
from datetime import timedelta
from typing import Any

import requests
from google.auth.exceptions import RefreshError, TransportError
from google.auth.transport.requests import Request
from google.oauth2.service_account import Credentials
from pydantic import AliasPath, BaseModel, Field, SecretStr, ValidationError, field_validator
from pyfcm import FCMNotification
from requests.adapters import HTTPAdapter

from ntf.channels.provider import (
    Answer,
    Channel,
    Dead,
    Message,
    Misconfigured,
    Permanent,
    Retry,
    Sent,
)
from ntf.channels.providers import google_keys, http, push
from ntf.channels.providers.blocking import BlockingProvider
from ntf.net.addresses import AddressGuard

_SCOPE = "https://www.googleapis.com/auth/firebase.messaging"
_TOKEN_URL = "https://oauth2.googleapis.com/token"
_OF_ANOTHER_PROJECT = Permanent("fcm_sender_id_mismatch")
# This many such tokens, with no success between them, put the blame on the key. Once it has
# worked, a few more are likely to be another app's.
_MISMATCHES_OF_UNPROVEN_KEY = 3
_MISMATCHES_OF_PROVEN_KEY = 20


class _ServiceAccount(google_keys.Key):
    project_id: str = Field(pattern=r"^[a-z0-9][a-z0-9.:-]{0,99}$")
    private_key_id: str | None = None


def _credentials(key_file: SecretStr, token_url: str) -> Any:
    account = _ServiceAccount.model_validate_json(key_file.get_secret_value())
    return Credentials.from_service_account_info(  # type: ignore[no-untyped-call]
        account.model_dump() | {"token_uri": token_url}, scopes=[_SCOPE]
    )


class FcmSettings(http.SdkSettings):
    service_account: google_keys.KeyFile = Field(
        description="The contents of the service account's JSON key file"
    )
    android_channel_id: str | None = Field(None, title="Android channel ID", max_length=100)

    @field_validator("service_account")
    @classmethod
    def _is_a_key_file(cls, value: SecretStr) -> SecretStr:
        return google_keys.usable(value, lambda key_file: _credentials(key_file, _TOKEN_URL))


def _ask_for_token(url: str, **request: Any) -> Any:
    """google-auth's transport, failing where that library would sleep and ask again."""
    options = request | {"timeout": http.TIMEOUT_SECONDS, "allow_redirects": False}
    response = Request()(url, **options)
    if response.status >= 500 or response.status in (408, 429):
        raise TransportError("Google's token service is unavailable")  # type: ignore[no-untyped-call]
    return response


class _Client(FCMNotification):  # type: ignore[misc]
    """pyfcm, made to post once and hand back the response. As shipped it sleeps for minutes."""

    def __init__(self, settings: FcmSettings) -> None:
        base = settings.endpoint_url
        credentials = _credentials(
            settings.service_account, f"{base}/token" if base else _TOKEN_URL
        )
        super().__init__(credentials=credentials, adapter=HTTPAdapter(max_retries=0))
        if base:
            self.FCM_END_POINT_BASE = f"{base}/v1/projects"
        self._refreshing = threading.Lock()

    def _get_access_token(self) -> str:
        with self._refreshing:
            if not self.credentials.valid:
                self.credentials.refresh(_ask_for_token)
            return str(self.credentials.token)

    def send_request(self, payload: bytes, timeout: float) -> Any:
        response = self.requests_session.post(
            self.fcm_end_point,
            data=payload,
            headers=self.request_headers(),
            timeout=timeout,
            allow_redirects=False,
        )
        if response.status_code == 401:
            with self._refreshing:
                self.credentials.token = None
        return response

    def parse_response(self, response: requests.Response) -> requests.Response:
        return response


class FcmProvider(BlockingProvider[FcmSettings]):
    channel = Channel.PUSH
    label = "Firebase Cloud Messaging"
    settings_model = FcmSettings

    def __init__(self, settings: FcmSettings, guard: AddressGuard) -> None:
        super().__init__(settings, guard)
        self._client = _Client(settings)
        self._mismatched: set[str] = set()
        self._enough_mismatches = _MISMATCHES_OF_UNPROVEN_KEY

    def accepts(self, address: str) -> bool:
        return not push.EXPO_TOKEN.fullmatch(address)

    async def send(self, message: Message) -> Answer:
        answer = await super().send(message)
        if isinstance(answer, Sent):
            self._mismatched.clear()
            self._enough_mismatches = _MISMATCHES_OF_PROVEN_KEY
        elif answer == _OF_ANOTHER_PROJECT:
            if len(self._mismatched) < self._enough_mismatches:
                self._mismatched.add(message.address)
            if len(self._mismatched) >= self._enough_mismatches:
                return Misconfigured("fcm_wrong_project")
        return answer

    def send_blocking(self, message: Message) -> Answer:
        # The tag and the collapse id make a repeated send replace the first on the device.
        android: dict[str, object] = {"tag": message.id}
        aps: dict[str, object] = {"sound": "default"}
        if self.settings.android_channel_id:
            android["channel_id"] = self.settings.android_channel_id
        if message.badge is not None:
            android["notification_count"] = aps["badge"] = message.badge
        try:
            response = self._client.notify(
                fcm_token=message.address,
                notification_title=message.title,
                notification_body=push.fitted_body(message),
                data_payload=push.data(message),
                android_config={"priority": "high", "notification": android},
                apns_config={"headers": {"apns-collapse-id": message.id}, "payload": {"aps": aps}},
                timeout=http.TIMEOUT_SECONDS,
            )
        except RefreshError as error:
            if error.retryable:
                return Retry("fcm_unreachable", unreached=True)
            return Misconfigured("fcm_key_refused")
        except (TransportError, requests.RequestException) as error:
            return http.unreachable("fcm", error, (TransportError, requests.ConnectTimeout))
        return _classify(response)

    async def close(self) -> None:
        await super().close()
        self._client.custom_adapter.close()


class _Detail(BaseModel):
    code: str | None = Field(None, alias="errorCode")
    reason: str | None = None
    field: str | None = Field(None, validation_alias=AliasPath("fieldViolations", 0, "field"))


class _Reply(BaseModel):
    name: str | None = None
    details: list[_Detail] = Field([], validation_alias=AliasPath("error", "details"))


def _classify(response: requests.Response) -> Answer:
    try:
        reply = _Reply.model_validate_json(response.content)
    except ValidationError:
        reply = _Reply.model_validate({})
    if response.status_code == 200 and reply.name:
        return Sent(reply.name)
    codes = {detail.code or detail.reason for detail in reply.details}
    fields = {detail.field for detail in reply.details if detail.field}
    if "UNREGISTERED" in codes:
        return Dead("device_not_registered")
    if fields == {"message.token"} or ("INVALID_ARGUMENT" in codes and not fields):
        return Dead("invalid_device_token")
    if "SENDER_ID_MISMATCH" in codes:
        return _OF_ANOTHER_PROJECT
    if "ACCESS_TOKEN_EXPIRED" in codes:
        return Retry("fcm_token_expired")
    answer = http.by_status("fcm", response.status_code, response.headers)
    if isinstance(answer, Retry):  # Google asks for these waits at the least.
        wait = answer.after or timedelta(seconds=60 if response.status_code == 429 else 0)
        return Retry(answer.reason, max(wait, timedelta(seconds=10)), throttled=answer.throttled)
    return answer
