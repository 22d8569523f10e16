"""SMTP that signs in with an OAuth token in place of a password: Microsoft 365 and Google."""

import time
from abc import abstractmethod
from email.utils import parseaddr
from typing import Annotated

import httpx
import jwt
from aiosmtplib import SMTP, SMTPAuthenticationError, SMTPNotSupported
from pydantic import AfterValidator, ConfigDict, Field, SecretStr, field_validator

from ntf.channels.providers import google_keys, http
from ntf.channels.providers.mime import ascii_address
from ntf.channels.providers.oauth import Tokens
from ntf.channels.providers.smtp import SmtpSender
from ntf.channels.providers.smtp_settings import Host, ServerSettings
from ntf.net.addresses import AddressGuard

_MICROSOFT_SCOPE = "https://outlook.office365.com/.default"
_GOOGLE_SCOPE = "https://mail.google.com/"
_GOOGLE_TOKENS = "https://oauth2.googleapis.com"

ClientId = Annotated[str, Field(pattern=r"^[!-~]+$", max_length=200)]


class OAuthSettings(ServerSettings):
    model_config = ConfigDict(
        json_schema_extra={
            "advanced": ["host", "port", "security", "endpoint_url", *ServerSettings.ADVANCED]
        }
    )

    mailbox: Annotated[str, AfterValidator(ascii_address)] | None = Field(
        None, description="The address to sign in as, if it is not the sender's"
    )
    endpoint_url: http.Url | None = Field(
        None, title="Token service URL", description="Leave empty to use the provider's own"
    )

    @property
    def user(self) -> str:
        return self.mailbox or ascii_address(parseaddr(self.sender)[1])

    @abstractmethod
    def token_url(self) -> str: ...

    @abstractmethod
    def grant(self) -> dict[str, str]: ...

    def hosts(self) -> list[str]:
        return [self.host, *([httpx.URL(self.endpoint_url).host] if self.endpoint_url else [])]


class Microsoft365Settings(OAuthSettings):
    host: Host = "smtp.office365.com"
    tenant_id: str = Field(
        title="Directory (tenant) ID",
        description="From the app registration's overview in Microsoft Entra",
        max_length=253,
        pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]*$",
    )
    client_id: ClientId = Field(title="Application (client) ID")
    client_secret: http.Token = Field(description="The secret's value, not its ID")

    def token_url(self) -> str:
        base = self.endpoint_url or "https://login.microsoftonline.com"
        return f"{base}/{self.tenant_id}/oauth2/v2.0/token"

    def grant(self) -> dict[str, str]:
        return {
            "grant_type": "client_credentials",
            "client_id": self.client_id,
            "client_secret": self.client_secret.get_secret_value(),
            "scope": _MICROSOFT_SCOPE,
        }


class _GoogleSettings(OAuthSettings):
    host: Host = "smtp.gmail.com"

    def token_url(self) -> str:
        return f"{self.endpoint_url or _GOOGLE_TOKENS}/token"


class GmailSettings(_GoogleSettings):
    client_id: ClientId = Field(title="Client ID")
    client_secret: http.Token
    refresh_token: http.Token = Field(
        description="Granted by the mailbox's owner, for the scope https://mail.google.com/"
    )

    def grant(self) -> dict[str, str]:
        return {
            "grant_type": "refresh_token",
            "client_id": self.client_id,
            "client_secret": self.client_secret.get_secret_value(),
            "refresh_token": self.refresh_token.get_secret_value(),
        }


class GoogleWorkspaceSettings(_GoogleSettings):
    service_account: google_keys.KeyFile = Field(
        description="The key file of a service account with domain-wide delegation"
    )

    @field_validator("service_account")
    @classmethod
    def _can_sign(cls, value: SecretStr) -> SecretStr:
        return google_keys.usable(value, lambda key_file: _signed(key_file, {}))

    def grant(self) -> dict[str, str]:
        now = int(time.time())
        claims = {"sub": self.user, "scope": _GOOGLE_SCOPE, "aud": f"{_GOOGLE_TOKENS}/token"}
        return {
            "grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer",
            "assertion": _signed(self.service_account, claims | {"iat": now, "exp": now + 600}),
        }


def _signed(key_file: SecretStr, claims: dict[str, str | int]) -> str:
    key = google_keys.Key.model_validate_json(key_file.get_secret_value())
    return jwt.encode(claims | {"iss": key.client_email}, key.private_key, "RS256")


class _OAuthSender(SmtpSender[OAuthSettings]):
    def __init__(self, settings: OAuthSettings, guard: AddressGuard) -> None:
        super().__init__(settings, guard)
        self._tokens = Tokens(settings.token_url(), settings.grant, guard)

    async def log_in(self, smtp: SMTP) -> None:
        await smtp.ehlo()
        if "xoauth2" not in smtp.server_auth_methods:
            raise SMTPNotSupported("XOAUTH2")
        await smtp.auth_xoauth2(self.settings.user, await self._tokens.get())

    async def connect(self) -> SMTP:
        while True:
            cached = self._tokens.cached
            try:
                return await super().connect()
            except SMTPAuthenticationError as error:
                if error.code < 500:
                    raise
                # A token can be revoked early, or predate a permission. Only a new one can tell.
                self._tokens.forget()
                if not cached:
                    raise


class Microsoft365Provider(_OAuthSender):
    label = "Microsoft 365"
    settings_model = Microsoft365Settings


class GmailProvider(_OAuthSender):
    label = "Gmail"
    settings_model = GmailSettings


class GoogleWorkspaceProvider(_OAuthSender):
    label = "Google Workspace"
    settings_model = GoogleWorkspaceSettings
