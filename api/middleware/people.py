"""Adds `people: {id: {name}}` to each answer that names people by id, so that no route has to."""

import logging

from pydantic import BaseModel
from pydantic_core import from_json, to_json
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api.deps import NAME_AHEAD
from api.mentions import Mentions, Names
from api.middleware.limits import JSON_BODY, bearer_token
from api.routing import names_member
from ntf.access import tokens
from ntf.db import Database, Tx
from ntf.errors import Unavailable

log = logging.getLogger(__name__)


class People:
    def __init__(self, app: ASGIApp, db: Database, prefix: str) -> None:
        self._app = app
        self._db = db
        self._prefix = prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(self._prefix):
            return await self._app(scope, receive, send)
        held: tuple[Message, str] | None = None
        known: Names | None = None

        async def name_ahead(tx: Tx, answer: BaseModel | bytes) -> None:
            nonlocal known
            parts = answer.model_dump() if isinstance(answer, BaseModel) else from_json(answer)
            known = await Mentions(parts).names(tx)

        async def sending(message: Message) -> None:
            nonlocal held
            if message["type"] == "http.response.start" and (member := _member(scope, message)):
                held = message, member
                return
            if held:
                (start, member), body = held, message["body"]
                succeeded = start["status"] < 300
                ahead = succeeded and known is not None
                names = known if ahead else await self._names(scope, body)
                if names or succeeded:
                    # Spliced in, so that the rest stays byte for byte, as exact amounts must.
                    message["body"] = body[:-1] + b"," + to_json({member: names})[1:]
                    MutableHeaders(scope=start)["Content-Length"] = str(len(message["body"]))
                await send(start)
            await send(message)

        scope[NAME_AHEAD] = name_ahead
        return await self._app(scope, _without_names(scope, receive), sending)

    async def _names(self, scope: Scope, body: bytes) -> Names:
        """For a refusal, and for a route that holds no transaction to its end."""
        mentions = Mentions(from_json(body))
        if not mentions.ids:
            return {}
        try:
            async with self._db.tenant(tokens.tenant_of(bearer_token(Headers(scope=scope)))) as tx:
                return await mentions.names(tx)
        except Unavailable:
            # What the call did is saved by now, and a 503 would put that in doubt.
            log.warning("Answered without people's names, since PostgreSQL gave none in time")
            return {}


def _member(scope: Scope, start: Message) -> str | None:
    """The member to add to this answer, if any. A conflict may say who closed a task."""
    if start["status"] == 409 and bearer_token(Headers(scope=scope)):
        return "people"
    return names_member(scope, start["status"], Headers(raw=start["headers"]))


def _without_names(scope: Scope, receive: Receive) -> Receive:
    """Programs read a record, change it and send it back, and `people` is no key of a record."""
    body = scope.get(JSON_BODY) if scope["method"] in ("PUT", "PATCH") else None
    if not (isinstance(body, dict) and isinstance(names := body.get("people"), dict)):
        return receive
    if not all(isinstance(one, dict) and list(one) == ["name"] for one in names.values()):
        return receive
    record = to_json({key: value for key, value in body.items() if key != "people"})

    async def receiving() -> Message:
        message = await receive()  # `Limits` has made the body one message.
        return {**message, "body": record} if "body" in message else message

    return receiving
