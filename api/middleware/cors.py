"""Lets pages at a tenant's `embed.origins` call the API, with a person's token and never a cookie.

A preflight has no token, and so no tenant. It passes if any tenant lists its origin, and the call
that follows is held to the list of its own tenant.
"""

import sqlalchemy as sa
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api.deps import Credentials
from api.middleware.limits import bearer_token
from api.problems import internal_error, problem_for
from ntf.errors import Forbidden, NtfError, Unauthenticated
from ntf.runtime import Runtime

_EXPOSED = "Content-Disposition, ETag, Idempotent-Replayed, Retry-After, WWW-Authenticate"
_METHODS = "GET, POST, PUT, PATCH, DELETE"
_PREFLIGHT_SECONDS = 600


class Cors:
    def __init__(self, app: ASGIApp, runtime: Runtime, prefixes: tuple[str, ...]) -> None:
        self._app = app
        self._runtime = runtime
        self._prefixes = prefixes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(self._prefixes):
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        origin = headers.get("origin")
        if not origin or headers.get("sec-fetch-site") == "same-origin":
            return await self._app(scope, receive, send)
        is_preflight = scope["method"] == "OPTIONS" and "access-control-request-method" in headers
        try:
            judge = self._preflight if is_preflight else self._call
            answer, readable = await judge(origin, headers)
        except NtfError as error:
            # PostgreSQL is away or busy. The page must learn that, and it gives nothing away.
            answer, readable = problem_for(error), True
        if readable:
            return await _answer_readably(answer, origin, scope, receive, send)
        return await answer(scope, receive, send)

    async def _preflight(self, origin: str, headers: Headers) -> tuple[ASGIApp, bool]:
        if not await self._any_tenant_lists(origin):
            return _not_listed(), False
        allowed = {
            "Access-Control-Allow-Methods": _METHODS,
            "Access-Control-Allow-Headers": headers.get("access-control-request-headers", ""),
            "Access-Control-Max-Age": str(_PREFLIGHT_SECONDS),
        }
        return Response(status_code=204, headers=allowed), True

    async def _call(self, origin: str, headers: Headers) -> tuple[ASGIApp, bool]:
        """Who answers, and whether the page may read the answer."""
        try:
            async with Credentials(self._runtime, bearer_token(headers)).session() as (tx, caller):
                listed = origin in tx.settings.embed_origins
        except Unauthenticated:
            # The route answers 401, which is how a page learns to renew its token.
            return self._app, await self._any_tenant_lists(origin)
        if not listed:
            # An origin that nobody lists passed no preflight of ours: a proxy or a program sent it.
            return _not_listed() if await self._any_tenant_lists(origin) else self._app, False
        if caller.person is None:
            refusal = "A page may use only a person's token. Keep a service's key on the server."
            return problem_for(Forbidden(refusal, code="person_required")), True
        return self._app, True

    async def _any_tenant_lists(self, origin: str) -> bool:
        async with self._runtime.db.unscoped() as connection:
            return bool(await connection.scalar(sa.select(sa.func.ntf.is_embed_origin(origin))))


def _not_listed() -> Response:
    message = "This page's origin is not in the tenant's setting embed.origins."
    return problem_for(Forbidden(message, code="origin_not_listed"))


async def _answer_readably(
    app: ASGIApp, origin: str, scope: Scope, receive: Receive, send: Send
) -> None:
    started = False

    async def sending(message: Message) -> None:
        nonlocal started
        if message["type"] == "http.response.start":
            started = True
            headers = MutableHeaders(scope=message)
            headers["Access-Control-Allow-Origin"] = origin
            headers["Access-Control-Expose-Headers"] = _EXPOSED
            headers.add_vary_header("Origin")
        await send(message)

    try:
        await app(scope, receive, sending)
    except Exception:
        # The usual 500 is written outside every middleware, and so would lack the headers.
        if not started:
            await internal_error()(scope, receive, sending)
        raise
