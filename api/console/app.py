"""Puts the console together, as an application of its own under /console."""

from collections.abc import Mapping
from urllib.parse import urlencode

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api.console import admin, navigation
from api.console.pages import (
    brand,
    notifications,
    people,
    preferences,
    profile,
    sign_in,
    sign_in_settings,
)
from api.console.pages.approvals import (
    adding,
    answer,
    attachments,
    conversation,
    decide,
    delegations,
    request_forms,
    requests,
    tasks,
)
from api.console.posting.repeats import AlreadySaved
from api.console.rates import RateLimits
from api.console.templating import STATIC_FOLDERS
from api.console.visits import HOME, GuestVisit, PersonVisit, local_path
from api.downloads import for_excel
from ntf.errors import Invalid, NtfError, Unauthenticated
from ntf.runtime import Runtime

ROUTERS = [
    tasks.router,
    decide.router,
    answer.router,
    conversation.router,  # Before `requests`, where "comments" would be taken for a move.
    adding.router,
    request_forms.router,  # Before `requests`, where "new" would be taken for an id.
    requests.router,
    attachments.router,
    delegations.router,
    notifications.router,
    preferences.router,
    profile.router,
    people.router,
    brand.router,
    sign_in.router,
    sign_in_settings.router,
]

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    # Some addresses hold a token.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_STATIC_HEADERS = _HEADERS | {"Cache-Control": "public, max-age=31536000, immutable"}


def mount_console(app: FastAPI, runtime: Runtime) -> None:
    console = FastAPI(openapi_url=None, dependencies=[Depends(RateLimits(runtime.config))])
    console.state.runtime = runtime
    console.state.sections = [navigation.PERSONAL, *admin.SECTIONS]
    for router in [*ROUTERS, *admin.ROUTERS]:
        console.include_router(router)
    if runtime.config.dev:
        console.include_router(sign_in.personas)
    files = StaticFiles()
    files.all_directories = list(STATIC_FOLDERS)
    console.mount("/static", files)
    _answer_errors_as_pages(console)

    async def home(_: Request) -> Response:
        return RedirectResponse(HOME, 303)

    for path in ("/", "/console", "/console/"):
        app.add_route(path, home, include_in_schema=False)
    app.mount("/console", _with_headers(for_excel(console)))


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                kept = scope["path"].startswith("/console/static/") and message["status"] < 400
                headers = MutableHeaders(scope=message)
                for name, value in (_STATIC_HEADERS if kept else _HEADERS).items():
                    headers.setdefault(name, value)
            await send(message)

        await app(scope, receive, sending)

    return guarded


def _error_page(
    request: Request,
    status: int,
    detail: str | None,
    headers: Mapping[str, str] | None = None,
    code: str | None = None,
) -> Response:
    visit: GuestVisit = getattr(request.state, "visit", None) or GuestVisit(request)
    visit.form.refusal = None
    response = visit.page("error.html", status, status=status, detail=detail, code=code)
    response.headers.update(headers or {})
    return response


def _answer_errors_as_pages(console: FastAPI) -> None:
    @console.exception_handler(Unauthenticated)
    async def signed_out(request: Request, _: Unauthenticated) -> Response:
        # A POST cannot be repeated after signing in, so go back to the page that held its form.
        wanted = str(request.url) if request.method == "GET" else request.headers.get("referer", "")
        back = local_path("/console/" + wanted.partition("/console/")[2])
        return RedirectResponse(f"/console/sign-in?{urlencode({'next': back})}", 303)

    @console.exception_handler(AlreadySaved)
    async def repeated(request: Request, _: AlreadySaved) -> Response:
        visit: PersonVisit = request.state.visit
        said = visit.gettext("This was already saved, so it was not done again.")
        # The form's own page may be gone, as after a deletion.
        return visit.redirect(visit.place.path if visit.place else HOME, said)

    @console.exception_handler(NtfError)
    async def ours(request: Request, error: NtfError) -> Response:
        wait = error.details.get("retry_after")
        headers = {"Retry-After": str(wait)} if wait else None
        return _error_page(request, error.status, error.message, headers, error.code)

    @console.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        if any(found["loc"][0] == "path" for found in error.errors()):
            return _error_page(request, 404, None)
        return _error_page(request, 422, Invalid.from_pydantic(error.errors()).message)

    @console.exception_handler(HTTPException)
    async def routing(request: Request, error: HTTPException) -> Response:
        detail = None if error.status_code in (404, 405) else error.detail
        return _error_page(request, error.status_code, detail, error.headers)

    @console.exception_handler(Exception)
    async def unexpected(request: Request, _: Exception) -> Response:
        return _error_page(request, 500, None)
