"""The token with which the Bot Connector signs a callback, and the keys that it publishes."""

import asyncio
import math
import time
from typing import Any

import httpx
import jwt
from pydantic import BaseModel, ConfigDict

from ntf.channels.provider import ForgedCallback
from ntf.net.addresses import AddressError

_ISSUER = "https://api.botframework.com"
_SKEW_SECONDS = 300
_KEYS_LAST_SECONDS = 24 * 3600
# Anyone can name an unknown key, and must not make us fetch the list each time.
_SECONDS_AFTER_SUCCESS = 60
_SECONDS_AFTER_FAILURE = 5


class _Metadata(BaseModel):
    jwks_uri: str


class _Key(BaseModel):
    model_config = ConfigDict(extra="allow")

    kid: str
    endorsements: list[str] = []  # The channels that it may sign for.


class _KeySet(BaseModel):
    keys: list[_Key]


class Signatures:
    def __init__(self, client: httpx.AsyncClient, app_id: str) -> None:
        self._client = client
        self._app_id = app_id
        self._keys: dict[str, _Key] = {}
        self._good_until = self._next_fetch = -math.inf
        self._failed = False
        self._fetching = asyncio.Lock()

    async def claims(self, authorization: str) -> dict[str, Any]:
        """Those of a token for this bot. Raises `ConnectionError` if the keys cannot be had."""
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token.isascii():
            raise ForgedCallback
        try:
            key = await self._key(jwt.get_unverified_header(token).get("kid", ""))
            if key is None or "msteams" not in key.endorsements:
                raise ForgedCallback
            return jwt.decode(
                token,
                jwt.PyJWK(key.model_dump(), "RS256"),
                algorithms=["RS256"],
                issuer=_ISSUER,
                audience=self._app_id,
                leeway=_SKEW_SECONDS,
                options={"require": ["exp"]},
            )
        except jwt.PyJWTError:
            raise ForgedCallback from None

    async def close(self) -> None:
        await self._client.aclose()

    async def _key(self, id: str) -> _Key | None:
        if id not in self._keys or time.monotonic() >= self._good_until:
            async with self._fetching:
                if time.monotonic() >= self._next_fetch:
                    await self._fetch()
            if self._failed:
                raise ConnectionError
        return self._keys.get(id)

    async def _fetch(self) -> None:
        try:
            metadata = _Metadata.model_validate_json(
                await self._get("/v1/.well-known/openidconfiguration")
            )
            # Its path only, so that no answer can send us to another host.
            found = _KeySet.model_validate_json(await self._get(httpx.URL(metadata.jwks_uri).path))
        except (httpx.HTTPError, httpx.InvalidURL, AddressError, ValueError):
            self._failed, self._next_fetch = True, time.monotonic() + _SECONDS_AFTER_FAILURE
            return
        self._keys = {key.kid: key for key in found.keys}
        self._good_until = time.monotonic() + _KEYS_LAST_SECONDS
        self._failed, self._next_fetch = False, time.monotonic() + _SECONDS_AFTER_SUCCESS

    async def _get(self, path: str) -> bytes:
        return (await self._client.get("/" + path.lstrip("/"))).raise_for_status().content
