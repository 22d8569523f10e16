"""What the operator sets, through `NTF_*` variables."""

import re
from ipaddress import IPv4Network, IPv6Network
from typing import Annotated, Any, Literal

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    SecretStr,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ntf.values import Key, Model


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _is_database_url(url: str) -> str:
    try:
        conninfo_to_dict(url.replace("+psycopg://", "://", 1))
    except ProgrammingError:  # Its message would repeat the password.
        raise ValueError("write it as postgresql://user:password@host:5432/database") from None
    return url


def _is_base_url(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s?#]+", url):
        raise ValueError("write it as https://ntf.example.com")
    return url.rstrip("/")


DatabaseUrl = Annotated[str, AfterValidator(_is_database_url)]


class DefaultProvider(Model):
    provider: Key
    name: Key | None = None
    settings: dict[str, Any] = Field(default={}, repr=False)
    pace: dict[str, int | None] = Field(default={})


class Config(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="NTF_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    database_url: DatabaseUrl = Field(repr=False)
    # Migrations and grants need more rights than the service should have.
    database_owner_url: DatabaseUrl | None = Field(default=None, repr=False)
    # LISTEN needs a session of its own, which a pooler in transaction mode does not give.
    database_listen_url: DatabaseUrl | None = Field(default=None, repr=False)
    database_pool_size: int = Field(default=10, ge=8)
    # For each wait of an HTTP call. Longer than a frozen process can keep an instance's lock.
    database_timeout_seconds: int = Field(default=8, ge=1, le=300)
    secret: SecretStr = Field(min_length=32)
    # During a rotation, the next secret and then the previous one. It opens, and never seals.
    other_secret: SecretStr | None = Field(default=None, min_length=32)
    url: Annotated[str, AfterValidator(_is_base_url)] = "http://127.0.0.1:8000"
    dev: bool = False
    # Calls a second for each token, session or guest's address, in each API process. 0 is no limit.
    rate_limit: NonNegativeInt = 200
    # Attempts to sign in, a minute, from each address. 0 turns every limit on attempts off.
    sign_in_limit: NonNegativeInt = 600

    # Where new files go instead of PostgreSQL. boto3 reads the rest from `AWS_*`.
    s3_bucket: str | None = Field(default=None, pattern=r"^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$")

    log_format: Literal["json", "text"] = "json"
    log_level: Annotated[
        Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)
    ] = "INFO"
    # How long requests and activities in hand may take to finish after SIGTERM.
    shutdown_seconds: NonNegativeInt = 10
    # Encrypts payloads in Temporal. Separated by commas: the first encrypts, any decrypts.
    payload_keys: Annotated[
        tuple[Annotated[str, Field(min_length=32)], ...], NoDecode, BeforeValidator(_split)
    ] = Field(default=(), repr=False)

    smtp_url: str | None = Field(default=None, repr=False)
    mail_from: str = "NTF <ntf@localhost>"
    # The gaps between a notice's attempts, written as JSON: eight attempts in about eight hours.
    notice_retry_seconds: tuple[Annotated[float, Field(gt=0, le=86400)], ...] = Field(
        default=(5, 30, 120, 600, 1800, 7200, 18000), min_length=1
    )
    # For tenants that have not set a channel up themselves. Both are written as JSON.
    providers: tuple[DefaultProvider, ...] = ()
    monthly_caps: dict[Literal["SMS", "WHATSAPP"], NonNegativeInt | None] = {}
    # Private networks that tenants' hosts and webhooks may be in, separated by commas.
    allowed_networks: Annotated[
        tuple[IPv4Network | IPv6Network, ...], NoDecode, BeforeValidator(_split)
    ] = ()

    @field_validator("other_secret")
    @classmethod
    def _differs(cls, other: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if other and other == info.data.get("secret"):
            raise ValueError("it is the same as NTF_SECRET; set the new secret or the old one")
        return other
