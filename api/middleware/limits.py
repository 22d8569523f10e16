"""Refuses what is too fast, too large or not JSON, before any route or connection is used."""

import re
import time
from codecs import BOM_UTF8

from pydantic_core import from_json
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api.problems import problem_for
from api.scim import answers as scim
from ntf.attachments import rules as attachments
from ntf.directory.imports.models import MAX_BYTES as MAX_FILE_BYTES
from ntf.errors import Invalid, NtfError, TooLarge
from ntf.limits.rates import Rate

MAX_BODY_BYTES = 1024 * 1024
_BODY_LIMIT = MAX_BODY_BYTES, "The request body is over the limit of 1 MiB."
# The rest of the form gets the usual allowance.
_UPLOAD_LIMIT = MAX_FILE_BYTES + MAX_BODY_BYTES, "The file is over the limit of 50 MB."
_ATTACHMENT_LIMIT = attachments.MAX_BYTES + 4096, attachments.TOO_LARGE
_ATTACHMENT_PATHS = re.compile(r"/(v1/ntf|console)/attachments(/by-link/[^/]+)?")
_IMPORT_FORM = "/console/admin/people/import"
_LOGO_PATH = "/v1/ntf/settings/logo"  # Its body is the image.
_LOGO_FORM = "/console/admin/settings/brand/logo"
# A photo is read, so that the form can refuse it beside its field.
_LOGO_FORM_LIMIT = attachments.MAX_BYTES, _BODY_LIMIT[1]

# Where inner middleware finds the parsed body.
JSON_BODY = "ntf.json_body"


def bearer_token(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


class Limits:
    def __init__(self, app: ASGIApp, calls_per_second: int) -> None:
        self._app = app
        refusal = f"This token is over the limit of {calls_per_second} calls a second."
        self._rate = Rate(calls_per_second, 1, refusal)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        attaching = scope["method"] == "POST" and _ATTACHMENT_PATHS.fullmatch(scope["path"])
        if scope["path"].startswith("/console/") and scope["method"] != "GET":
            # The console reads forms as they arrive, and shows a refusal as a page.
            limit = _UPLOAD_LIMIT if scope["path"] == _IMPORT_FORM else _BODY_LIMIT
            limit = _LOGO_FORM_LIMIT if scope["path"] == _LOGO_FORM else limit
            limit = _ATTACHMENT_LIMIT if attaching else limit
            return await self._app(scope, _capped(receive, headers, *limit), send)
        refusal = scim.refusal if scope["path"].startswith(scim.PREFIX) else problem_for
        try:
            token = bearer_token(headers)
            if token:
                self._rate.spend(token, time.monotonic())
            if attaching:  # Its route reads it, once the caller is known.
                return await self._app(scope, _capped(receive, headers, *_ATTACHMENT_LIMIT), send)
            body = await _read(_capped(receive, headers, *_BODY_LIMIT))
            if body is None:
                return None
            if body and (token or _is_json(headers)) and scope["path"] != _LOGO_PATH:
                scope[JSON_BODY] = _parse(body, headers)
        except HTTPException as error:
            return await refusal(TooLarge(error.detail))(scope, receive, send)
        except NtfError as error:
            return await refusal(error)(scope, receive, send)
        return await self._app(scope, _again(body, receive), send)


def _capped(receive: Receive, headers: Headers, limit: int, refusal: str) -> Receive:
    """Counts as well as reading Content-Length, which a chunked body does not have."""
    declared, seen = headers.get("content-length", ""), 0

    async def capped() -> Message:
        nonlocal seen
        if not (declared.isdecimal() and float(declared) > limit):
            message = await receive()
            seen += len(message.get("body", b""))
            if seen <= limit:
                return message
        # FastAPI would turn any other class into a 400 while it reads a form.
        raise HTTPException(413, refusal)

    return capped


async def _read(receive: Receive) -> bytes | None:
    """None if the caller hung up first."""
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if not message.get("more_body"):
            return bytes(body)
    return None


def _again(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again


def _is_json(headers: Headers) -> bool:
    return headers.get("content-type", "").partition(";")[0].strip().lower().endswith("json")


def _parse(body: bytes, headers: Headers) -> object:
    """Stricter than the routes' parser: no deep nesting, NaN, lone surrogate or other encoding."""
    if not _is_json(headers):
        raise Invalid("Send the body as `Content-Type: application/json`.", code="invalid_json")
    try:
        return from_json(body.removeprefix(BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        cause = str(error).replace("recursion limit exceeded", "it is nested too deeply")
        raise Invalid(
            f"The body is not valid JSON in UTF-8: {cause}.", code="invalid_json"
        ) from None
