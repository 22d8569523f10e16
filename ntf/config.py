"""What the operator sets, through `NTF_*` variables."""

from ipaddress import IPv4Network, IPv6Network
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ntf.values import Key, Model


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class DefaultProvider(Model):
    provider: Key
    name: Key | None = None
    settings: dict[str, Any] = Field(default={}, repr=False)


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="NTF_", frozen=True, hide_input_in_errors=True)

    database_url: str = Field(repr=False)
    # Migrations and grants need more rights than the service should have.
    database_owner_url: str | None = Field(default=None, repr=False)
    database_pool_size: int = Field(default=10, ge=8)
    secret: SecretStr = Field(min_length=32)
    url: str = "http://127.0.0.1:8000"
    dev: bool = False

    smtp_url: str | None = Field(default=None, repr=False)
    mail_from: str = "NTF <ntf@localhost>"
    # For tenants that have not set a channel up themselves. Both are written as JSON.
    providers: tuple[DefaultProvider, ...] = ()
    monthly_caps: dict[Literal["SMS", "WHATSAPP"], NonNegativeInt | None] = {}
    # Private networks that tenants' hosts and webhooks may be in, separated by commas.
    allowed_networks: Annotated[
        tuple[IPv4Network | IPv6Network, ...], NoDecode, BeforeValidator(_split)
    ] = ()
