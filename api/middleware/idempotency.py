"""`Idempotency-Key` on every POST.

The route works in this middleware's transaction, so its changes and its stored answer commit
together. Only a success is stored: after a refusal or a 503 the same key can be tried again.
"""

import asyncio
import time

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api.deps import OPEN_SESSION, Credentials
from api.middleware.limits import JSON_BODY, bearer_token
from api.problems import problem_for
from ntf.access.idempotency import Answer, KeyedCall
from ntf.errors import Invalid, NtfError, Unavailable
from ntf.runtime import Runtime

HEADER = "Idempotency-Key"
MAX_KEY_LENGTH = 200

# These hand the key to the approval's workflow as its command id, which gives the same promise.
_KEYED_BY_WORKFLOW = ("/instances", "/tasks", "/questions")
# An upload must hold no transaction while it arrives, so it recognises a repeat by itself.
_KEYED_BY_ROUTE = ("/attachments",)


class Idempotency:
    def __init__(self, app: ASGIApp, runtime: Runtime, prefix: str) -> None:
        self._app = app
        self._runtime = runtime
        self._prefix = prefix
        self._exempt = tuple(prefix + path for path in (*_KEYED_BY_WORKFLOW, *_KEYED_BY_ROUTE))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or not self._covers(scope["path"]):
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        key, token = headers.get(HEADER), bearer_token(headers)
        if key is None or not token:
            return await self._app(scope, receive, send)
        try:
            if not 1 <= len(key) <= MAX_KEY_LENGTH:
                raise Invalid.field(HEADER, f"must be 1 to {MAX_KEY_LENGTH} characters long")
            response = await self._once(scope, receive, Credentials(self._runtime, token), key)
        except NtfError as error:
            response = problem_for(error)
        return await response(scope, receive, send)

    def _covers(self, path: str) -> bool:
        return path.startswith(self._prefix) and not path.startswith(self._exempt)

    async def _once(
        self, scope: Scope, receive: Receive, credentials: Credentials, key: str
    ) -> Response:
        request = [scope["path"], scope["query_string"].hex(), scope.get(JSON_BODY)]
        deadline = time.monotonic() + self._runtime.config.database_timeout_seconds
        while time.monotonic() < deadline:
            async with credentials.session() as (tx, caller):
                call = KeyedCall(tx, self._runtime.secrets, caller, key, request)
                if await call.try_lock():
                    if stored := await call.stored_answer():
                        replayed = stored.headers | {"Idempotent-Replayed": "true"}
                        return Response(stored.body, stored.status, replayed)
                    scope[OPEN_SESSION] = tx, caller
                    answer = await self._run(scope, receive)
                    if answer.status < 300:
                        await call.store(answer)
                    return Response(answer.body, answer.status, answer.headers)
            # Waiting on the lock instead would hold a connection for each repeat.
            await asyncio.sleep(0.05)
        raise Unavailable("An earlier call is still at work. Try again, with this key.")

    async def _run(self, scope: Scope, receive: Receive) -> Answer:
        """Holds the answer back, since it is not true until the transaction commits."""
        messages: list[Message] = []

        async def hold(message: Message) -> None:
            messages.append(message)

        await self._app(scope, receive, hold)
        start, *parts = messages
        body = b"".join(part.get("body", b"") for part in parts).decode()
        return Answer(start["status"], dict(Headers(raw=start["headers"])), body)
