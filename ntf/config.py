"""What the operator sets, through `NTF_*` variables."""

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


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
