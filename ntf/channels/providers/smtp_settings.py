"""What an admin or the operator says of an SMTP server."""

import ssl
from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import AfterValidator, ConfigDict, Field, SecretStr, field_validator

from ntf.channels.provider import Pace, ProviderSettings
from ntf.channels.providers.mime import Mailbox
from ntf.net.addresses import ascii_host

_PACE = "pace."

Host = Annotated[str, Field(pattern=r"^[\w.:-]+$", max_length=253), AfterValidator(ascii_host)]


class ServerSettings(ProviderSettings):
    """All but the way of signing in."""

    ADVANCED: ClassVar = ["ca_certificate", "connections", "timeout_seconds"]
    model_config = ConfigDict(json_schema_extra={"advanced": [*ADVANCED]})

    host: Host
    port: int | None = Field(None, ge=1, le=65535, description="587, 465 or 25, by security")
    security: Literal["starttls", "tls", "none"] = "starttls"
    sender: Mailbox = Field(description="Such as HR <hr@example.com>")
    reply_to: Mailbox | None = None
    ca_certificate: str | None = Field(
        None,
        title="CA certificate",
        description="In PEM form, for a server whose certificate a private authority signed",
        json_schema_extra={"format": "multiline"},
    )
    connections: int = Field(8, ge=1, le=32, description="For each worker")
    timeout_seconds: float = Field(20, gt=0, le=30)

    @field_validator("ca_certificate")
    @classmethod
    def _is_pem(cls, text: str | None) -> str | None:
        try:
            if text:
                ssl.create_default_context(cadata=text)
        except (ssl.SSLError, TypeError):
            raise ValueError("this is not a certificate in PEM form") from None
        return text

    def hosts(self) -> list[str]:
        return [self.host]


class SmtpSettings(ServerSettings):
    username: str | None = Field(None, max_length=320)
    password: SecretStr | None = Field(None, max_length=2000)

    @classmethod
    def from_url(cls, url: str, sender: str) -> Self:
        """`smtps://` is implicit TLS. `smtp://` insists on STARTTLS if it carries a login."""
        parts = urlsplit(url)
        if parts.scheme not in ("smtp", "smtps"):
            raise ValueError("an SMTP URL starts with smtp:// or smtps://")
        try:
            port = parts.port
        except ValueError:  # Its text may quote part of the password.
            raise ValueError("the port is not a number; percent-encode the password") from None
        plain = "starttls" if parts.username else "none"
        return cls.model_validate(
            {
                "host": parts.hostname,
                "port": port,
                "security": "tls" if parts.scheme == "smtps" else plain,
                "username": parts.username and unquote(parts.username),
                "password": parts.password and unquote(parts.password),
                "sender": sender,
                **{k: v for k, v in parse_qsl(parts.query) if not k.startswith(_PACE)},
            }
        )


def pace_of_url(url: str) -> Pace:
    """From a query such as `?pace.per_minute=30`."""
    query = parse_qsl(urlsplit(url).query)
    return Pace.model_validate({k.removeprefix(_PACE): v for k, v in query if k.startswith(_PACE)})
