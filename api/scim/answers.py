"""Answers and refusals in SCIM's form."""

from collections.abc import Mapping
from typing import Any

from fastapi import Response
from pydantic_core import to_json

from api.problems import problem_for
from ntf.errors import NtfError

PREFIX = "/scim/v2"

_ERROR = "urn:ietf:params:scim:api:messages:2.0:Error"
_TYPES = {"duplicate": "uniqueness", "invalid_json": "invalidSyntax"}


def answer(status: int, body: Any, headers: Mapping[str, str]) -> Response:
    return Response(
        None if body is None else to_json(body), status, headers, "application/scim+json"
    )


def refusal(error: NtfError) -> Response:
    status = 400 if error.status == 422 else error.status
    body = {"schemas": [_ERROR], "status": str(status), "detail": error.message}
    if type := _TYPES.get(error.code, "invalidValue" if status == 400 else None):
        body["scimType"] = type
    headers = problem_for(error).headers
    return answer(status, body, {k: v for k, v in headers.items() if not k.startswith("content-")})
