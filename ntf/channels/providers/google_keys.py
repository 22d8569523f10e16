"""A Google service account's key file, as a setting of a provider."""

import json
from collections.abc import Callable
from typing import Annotated

import jwt
from pydantic import BaseModel, BeforeValidator, Field, SecretStr


def _as_text(value: object) -> object:
    return json.dumps(value) if isinstance(value, dict) else value


KeyFile = Annotated[
    SecretStr,
    Field(max_length=16_000, json_schema_extra={"contentMediaType": "application/json"}),
    BeforeValidator(_as_text),
]


class Key(BaseModel):
    """What is taken from the file. Its `token_uri` is not: that could name any host."""

    client_email: str
    private_key: str


def usable(key_file: SecretStr, use: Callable[[SecretStr], object]) -> SecretStr:
    """The libraries' own errors may quote the key."""
    try:
        use(key_file)
    except (ValueError, TypeError, AttributeError, jwt.PyJWTError):
        raise ValueError("this is not a service account's JSON key file") from None
    return key_file
