"""Calls to the Bot Connector and to Microsoft Graph, and the class of each refusal."""

import asyncio
import re
from contextlib import suppress
from typing import Any, TypeVar

import httpx
from pydantic import AliasPath, BaseModel, Field, ValidationError

from ntf.channels.chat import Failed
from ntf.channels.provider import Misconfigured, Permanent, Retry
from ntf.channels.providers import http
from ntf.channels.providers.oauth import NoToken, Tokens
from ntf.net.addresses import AddressError

NO_CONVERSATION = Permanent("teams_conversation_not_found")
NOT_INSTALLED = Permanent("teams_not_installed")
_BLOCKED = Permanent("teams_blocked")
_FORBIDDEN = {
    "BotNotInConversationRoster": NOT_INSTALLED,
    "ForbiddenOperationException": NOT_INSTALLED,
    "BadArgument": NOT_INSTALLED,  # Others report this where the one above is documented.
    "ConversationBlockedByUser": _BLOCKED,
}

Result = TypeVar("Result", bound=BaseModel)


class _Refusal(BaseModel):
    code: str = Field("", validation_alias=AliasPath("error", "code"), pattern=r"^[A-Za-z_]{1,60}$")
    message: str = ""


class Api:
    """`name` begins its reasons."""

    def __init__(self, name: str, client: httpx.AsyncClient, tokens: Tokens) -> None:
        self._name = name
        self._client = client
        self._tokens = tokens
        self._asking = asyncio.Lock()

    async def call(self, result: type[Result], method: str, path: str, **request: Any) -> Result:
        had_token = self._tokens.cached
        response = await self._request(method, path, request)
        if response.status_code == 401 and had_token:  # It may have been revoked early.
            self._tokens.forget()
            response = await self._request(method, path, request)
        if not response.is_success:
            answer = self._refusal(response)
            if isinstance(answer, Misconfigured):
                self._tokens.forget()  # A permission that is granted now is only in the next one.
            raise Failed(answer)
        try:
            return result.model_validate_json(response.content or b"{}")
        except ValidationError:
            raise Failed(Retry(f"{self._name}_answer_incomplete")) from None

    async def close(self) -> None:
        await self._client.aclose()

    async def _request(self, method: str, path: str, request: dict[str, Any]) -> httpx.Response:
        try:
            async with self._asking:
                bearer = {"Authorization": f"Bearer {await self._tokens.get()}"}
            return await self._client.request(method, path, headers=bearer, **request)
        except NoToken as refused:
            raise Failed(refused.answer) from None
        except (httpx.HTTPError, AddressError) as error:
            raise Failed(http.unreachable(self._name, error)) from None

    def _refusal(self, response: httpx.Response) -> Retry | Permanent | Misconfigured:
        status, said = response.status_code, _Refusal.model_validate({})
        with suppress(ValidationError):
            said = _Refusal.model_validate_json(response.content)
        if status == 403 and "MessageWritesBlocked" in said.message:
            return _BLOCKED
        if status == 403 and said.code in _FORBIDDEN:
            return _FORBIDDEN[said.code]
        if status == 412:  # Another call was changing the same conversation.
            return Retry(f"{self._name}_http_412", of_recipient=True)
        answer = http.by_status(self._name, status, response.headers)
        if isinstance(answer, Retry) or not said.code:
            return answer
        reason = f"{self._name}_{re.sub(r'(?<=[a-z])(?=[A-Z])', '_', said.code).lower()}"
        # With a code, what is missing is a person or a message. Without, the address is wrong.
        return Permanent(reason) if status == 404 else type(answer)(reason)
