"""The one translation from errors to RFC 9457 problems."""

from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic_core import to_json
from starlette.exceptions import HTTPException

from ntf.errors import Invalid, NtfError


def problem(status: int, code: str, detail: str, **members: object) -> Response:
    headers = {}
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if status in (429, 503):
        headers["Retry-After"] = str(members.get("retry_after", 1))
    title = HTTPStatus(status).phrase
    body = {"type": "about:blank", "title": title, "status": status, "code": code, "detail": detail}
    return Response(to_json(members | body), status, headers, "application/problem+json")


def problem_for(error: NtfError) -> Response:
    return problem(error.status, error.code, error.message, **error.details)


def internal_error() -> Response:
    return problem(500, "internal_error", "Something went wrong; the server's log has more.")


def answer_errors_as_problems(app: FastAPI) -> None:
    @app.exception_handler(NtfError)
    async def ours(_: Request, error: NtfError) -> Response:
        return problem_for(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        # The location begins with "body", "query" or "path", which the field's name makes plain.
        errors = [found | {"loc": found["loc"][1:] or found["loc"]} for found in error.errors()]
        return problem_for(Invalid.from_pydantic(errors))

    @app.exception_handler(HTTPException)
    async def routing(_: Request, error: HTTPException) -> Response:
        response = problem(
            error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail
        )
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    async def unexpected(_: Request, error: Exception) -> Response:
        return internal_error()
