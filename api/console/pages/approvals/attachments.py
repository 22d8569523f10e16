"""Uploading and opening files, signed in or from the page of an e-mail's link."""

from uuid import UUID

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse

from api.console.templating import environment
from api.console.visits import Guest, GuestVisit, PersonVisit, Visit, credentials
from api.transfers import receive_file, send_file
from ntf.access.permissions import Caller
from ntf.attachments.reading import get_file
from ntf.directory import names
from ntf.errors import NotFound, NtfError, Unauthenticated
from ntf.sign_in.sessions import caller_for

router = APIRouter(prefix="/attachments")


@router.get("/{id}")
async def download(visit: Visit, id: UUID) -> Response:
    return await send_file(visit.runtime, await visit.call(get_file, id))


@router.get("/by-link/{token}")
async def download_by_link(visit: Guest, token: str) -> Response:
    try:
        claims = visit.runtime.secrets.verify("download", token)
        async with visit.runtime.db.tenant(claims["tenant"]) as tx:
            caller = await caller_for(tx, claims["person"])
            stored = await get_file(tx, caller, UUID(claims["file"]))
    except Unauthenticated:
        raise NotFound("This file's link has expired. Reload the page that shows it.") from None
    return await send_file(visit.runtime, stored)


# These two take no `Visit`, which would read the file before knowing whose it is. files.js calls
# them, and shows the answer: the file as a form lists it, or a sentence that says what is wrong.


@router.post("")
async def upload(request: Request) -> Response:
    visit = GuestVisit(request)
    try:
        async with credentials(visit).session() as (tx, caller):
            profile = await names.profile_of(tx, caller.require_person())
            visit = PersonVisit(request, tx, caller, profile)
        visit.check_csrf(request.headers.get("x-csrf-token", ""))
        return await _receive(visit, caller)
    except NtfError as error:
        return _refusal(visit, error)


@router.post("/by-link/{token}")
async def upload_by_link(request: Request, token: str) -> Response:
    """No cookie is involved, so there is none for another site to ride on."""
    visit = GuestVisit(request)
    try:
        claims = visit.runtime.secrets.verify("upload", token)
        async with visit.runtime.db.tenant(claims["tenant"]) as tx:
            caller = await caller_for(tx, claims["person"])
            visit.speak_to(tx, await names.profile_of(tx, claims["person"]))
            await visit.files.load(tx, caller, None, ())
        return await _receive(visit, caller)
    except NtfError as error:
        return _refusal(visit, error)


async def _receive(visit: GuestVisit, caller: Caller) -> Response:
    file = await receive_file(visit.runtime, caller, visit.request)
    visit.files.known[str(file.id)] = file
    template = environment(visit.formats.locale.language).get_template("requests/uploaded.html")
    return HTMLResponse(template.render(visit=visit, fmt=visit.formats, id=file.id), 201)


def _refusal(visit: GuestVisit, error: NtfError) -> Response:
    if isinstance(error, Unauthenticated):
        return PlainTextResponse(visit.gettext("Reload this page, then add the file again."), 401)
    return PlainTextResponse(visit.translate(error.message), error.status)
