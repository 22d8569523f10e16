"""What SES and SNS share: credentials, a boto3 client that tries once, and error classes."""

import threading
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self, TypeVar

import boto3
from botocore.config import Config
from botocore.exceptions import (
    BotoCoreError,
    ClientError,
    ConnectTimeoutError,
    EndpointConnectionError,
    NoCredentialsError,
)
from botocore.parsers import ResponseParserError
from pydantic import Field, SecretStr, ValidationInfo, model_validator

from ntf.channels.provider import (
    Answer,
    Message,
    Misconfigured,
    Permanent,
    Retry,
    tenant_guard,
)
from ntf.channels.providers import http
from ntf.channels.providers.blocking import THREADS, BlockingProvider
from ntf.net.addresses import AddressGuard
from ntf.net.http import retry_after
from ntf.phrases import Phrase

_UNCONNECTED = (EndpointConnectionError, ConnectTimeoutError)
_THROTTLING = {"Throttled", "Throttling", "ThrottlingException", "TooManyRequestsException"}
_WRONG_KEYS = {
    "AccessDenied",
    "AccessDeniedException",
    "ExpiredToken",
    "ExpiredTokenException",
    "IncompleteSignature",
    "InvalidClientTokenId",
    "InvalidSignatureException",
    "SignatureDoesNotMatch",
    "UnrecognizedClientException",
}


class AwsSettings(http.SdkSettings):
    region: str = Field(pattern=r"^[a-z]{2,4}(-[a-z]{1,20}){1,2}-[0-9]$", examples=["ap-south-1"])
    access_key_id: str | None = Field(None, title="Access key ID", pattern=r"^[!-~]{1,128}$")
    secret_access_key: SecretStr | None = Field(None, max_length=200)

    @model_validator(mode="after")
    def _has_keys(self, info: ValidationInfo) -> Self:
        # With no keys boto3 uses the machine's own role, which is the operator's alone.
        keys = [self.access_key_id, self.secret_access_key]
        if not all(keys) and (any(keys) or tenant_guard(info)):
            raise ValueError(
                Phrase(
                    "give both %(field)s and %(own_field)s",
                    field="access_key_id",
                    own_field="secret_access_key",
                )
            )
        return self


AwsSettingsT = TypeVar("AwsSettingsT", bound=AwsSettings)


class AwsProvider(BlockingProvider[AwsSettingsT]):
    service: ClassVar[str]
    errors: ClassVar[Mapping[str, type[Retry | Permanent | Misconfigured]]]

    def __init__(self, settings: AwsSettingsT, guard: AddressGuard) -> None:
        super().__init__(settings, guard)
        self._client: Any = None
        self._creating = threading.Lock()

    @abstractmethod
    def call(self, client: Any, message: Message) -> Answer: ...

    def send_blocking(self, message: Message) -> Answer:
        try:
            return self.call(self._connected(), message)
        except ClientError as error:
            return self._classify(error.response)
        except NoCredentialsError:
            return Misconfigured(f"{self.service}_no_credentials")
        except (BotoCoreError, ResponseParserError, KeyError) as error:  # Or a 200 with no id.
            return http.unreachable(self.service, error, _UNCONNECTED)

    def _classify(self, response: Mapping[str, Any]) -> Answer:
        code, about = response.get("Error", {}).get("Code"), response["ResponseMetadata"]
        kind = Misconfigured if code in _WRONG_KEYS else self.errors.get(code)
        if kind is None:
            return http.by_status(self.service, about["HTTPStatusCode"], about["HTTPHeaders"])
        if kind is Retry:
            after = retry_after(about["HTTPHeaders"])
            return Retry(f"{self.service}_{code}", after, throttled=code in _THROTTLING)
        return kind(f"{self.service}_{code}")

    def _connected(self) -> Any:
        """Made on first use, in a sending thread: loading boto3's models is slow."""
        settings, secret = self.settings, self.settings.secret_access_key
        with self._creating:
            self._client = self._client or boto3.Session().client(
                self.service,
                region_name=settings.region,
                endpoint_url=settings.endpoint_url,
                aws_access_key_id=settings.access_key_id,
                aws_secret_access_key=secret.get_secret_value() if secret else None,
                config=Config(
                    retries={"mode": "standard", "total_max_attempts": 1},
                    connect_timeout=http.TIMEOUT_SECONDS,
                    read_timeout=http.TIMEOUT_SECONDS,
                    max_pool_connections=THREADS,
                ),
            )
        return self._client

    async def close(self) -> None:
        await super().close()
        if self._client:
            self._client.close()
