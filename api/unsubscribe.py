"""The unsubscribe link of an optional e-mail. It takes no token and no cookie (RFC 8058)."""

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from api.deps import AppRuntime
from ntf.errors import NotFound, Suspended, Unauthenticated
from ntf.notices.sending import unsubscribe

router = APIRouter(include_in_schema=False)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


@router.api_route("/unsubscribe/{token}", methods=["GET", "POST"])
async def unsubscribe_page(runtime: AppRuntime, request: Request, token: str) -> HTMLResponse:
    try:
        page = await unsubscribe.visit(runtime, token, confirmed=request.method == "POST")
    except (Unauthenticated, NotFound):
        advice = "It may have been cut short. You can stop e-mails in your preferences."
        page = unsubscribe.page(runtime, "This link is not valid", advice)
        return HTMLResponse(page, 404, _HEADERS)
    except Suspended as error:
        page = unsubscribe.page(runtime, "Nothing was changed", error.message)
        return HTMLResponse(page, error.status, _HEADERS)
    return HTMLResponse(page, headers=_HEADERS)
