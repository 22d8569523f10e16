"""Logs and measures each request by its route, never its URL, which may be a signed link."""

import logging
import time
from http import HTTPMethod

from opentelemetry import trace
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ntf.observability.metrics import HTTP_REQUESTS

log = logging.getLogger(__name__)

_PROBES = ("/healthz", "/readyz", "/metrics")
_CALLER_LEFT = 499  # As nginx logs it.


class AccessLog:
    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app = app
        self._prefix = prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began = time.perf_counter()
        answered = False

        async def send_and_record(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                _record(scope, self._prefix, message["status"], time.perf_counter() - began)
            await send(message)

        # FastAPI has already put the URL in its span.
        trace.get_current_span().set_attributes({"url.path": "REDACTED", "url.query": "REDACTED"})
        unanswered = _CALLER_LEFT
        try:
            return await self._app(scope, receive, send_and_record)
        except Exception:
            unanswered = 500
            raise
        finally:
            if not answered:
                _record(scope, self._prefix, unanswered, time.perf_counter() - began)


def _record(scope: Scope, prefix: str, status: int, seconds: float) -> None:
    # Callers choose the method and path; fixed words for unknown ones keep the labels few.
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "OTHER"
    route = _route(scope, prefix)
    HTTP_REQUESTS.labels(method, route, status).observe(seconds)
    fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
    level = logging.DEBUG if route in _PROBES else logging.INFO
    log.log(level, "%s %s %s", method, route, status, extra=fields)


def _route(scope: Scope, prefix: str) -> str:
    if "route" not in scope:
        return "unmatched"
    # A route does not know the prefix under which its router or application was mounted.
    path: str = scope["route"].path
    mount: str = prefix if scope["path"].startswith(prefix) else scope.get("root_path", "")
    return mount + path.removeprefix(mount)
