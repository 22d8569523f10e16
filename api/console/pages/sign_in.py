"""Signing in and out."""

from contextlib import suppress
from datetime import timedelta
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, BackgroundTasks, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

from api.console.pages.sign_in_mail import mail_links
from api.console.visits import Guest, GuestVisit, Visit, credentials, local_path
from api.deps import Credentials
from ntf.brand.models import Brand
from ntf.directory import names
from ntf.errors import Invalid, NotFound, Suspended, Unauthenticated
from ntf.sign_in import links, oidc, sessions
from ntf.sign_in.personas import list_personas
from ntf.tenant_settings import SYSTEM_TENANT
from ntf.values import Key, Name, Text

router = APIRouter()
# Served by `ntf dev` alone.
personas = APIRouter()

_TIME_AT_PROVIDER = timedelta(minutes=15)


class LinkRequest(BaseModel):
    tenant: Key
    email: Annotated[Text, Field(max_length=320)]


class PersonaChoice(BaseModel):
    tenant: Key
    person: Name


def _next(visit: GuestVisit) -> str:
    return local_path(visit.form.get("next") or visit.request.query_params.get("next"))


def _enter(visit: GuestVisit, tenant: str, session: str, to: str) -> Response:
    response = visit.redirect(to)
    visit.set_cookie(response, "session", session, sessions.LIFETIME)
    visit.set_cookie(response, "tenant", tenant, timedelta(days=365))
    return response


async def _likely_tenant(visit: GuestVisit) -> str:
    given = visit.form.get("tenant") or visit.request.query_params.get("tenant")
    if given is not None:
        return given.strip().lower()
    if remembered := visit.cookie("tenant"):
        return remembered
    others = [key for key in await visit.runtime.db.tenant_keys() if key != SYSTEM_TENANT]
    return others[0] if len(others) == 1 else ""


async def _signed_in_to(visit: GuestVisit, tenant: str) -> bool:
    with suppress(Unauthenticated, Suspended):
        async with credentials(visit).session() as (_, caller):
            return caller.tenant == tenant
    return False


@router.get("/sign-in")
async def ways_in(visit: Guest) -> Response:
    tenant = await _likely_tenant(visit)
    if visit.request.method == "GET" and await _signed_in_to(visit, tenant):
        return visit.redirect(_next(visit))
    page = {"tenant": tenant, "next": _next(visit)}
    try:
        async with visit.runtime.db.tenant(tenant) as tx:
            visit.brand = await Brand.load(tx)
            return visit.page(
                "sign_in/ways.html",
                organisation=tx.tenant_name,
                by_link=tx.settings.sign_in_email_link,
                provider=await oidc.label(tx),
                personas=await list_personas(tx) if visit.runtime.config.dev else [],
                **page,
            )
    except NotFound:
        return visit.page("sign_in/organisation.html", suspension=None, **page)
    except Suspended as error:  # They may belong to another organisation too.
        return visit.page(
            "sign_in/organisation.html", error.status, suspension=error.message, **page
        )


@router.post("/sign-in/link")
async def ask_for_link(visit: Guest, background: BackgroundTasks) -> Response:
    with visit.form.catching():
        asked = visit.form.parse(LinkRequest)
        if "@" not in asked.email:
            raise Invalid.field("email", visit.gettext("This is not an e-mail address."))
        with suppress(NotFound):
            # A suspended one refuses, where "sent" would be untrue.
            async with visit.runtime.db.tenant(asked.tenant) as tx:
                visit.brand = await Brand.load(tx)
        # After the answer, so that not even its timing says whether the address is known.
        background.add_task(mail_links, visit, asked.tenant, asked.email, _next(visit))
        return visit.page("sign_in/sent.html", asked=asked, next=_next(visit))
    return await ways_in(visit)


@router.api_route("/sign-in/confirm", methods=["GET", "POST"])
async def follow_link(visit: Guest, tenant: str = "", code: str = "") -> Response:
    try:
        async with visit.runtime.db.tenant(tenant) as tx:
            if visit.request.method == "POST":
                session = await sessions.begin(visit.runtime, tx, await links.use(tx, code))
                return _enter(visit, tenant, session, _next(visit))
            visit.brand = await Brand.load(tx)
            profile = await names.profile_of(tx, await links.holder(tx, code))
            visit.speak_to(tx, profile)
            return visit.page(
                "sign_in/confirm.html", name=profile.name, organisation=tx.tenant_name
            )
    except (Unauthenticated, NotFound) as error:
        again = f"/console/sign-in?{urlencode({'tenant': tenant, 'next': _next(visit)})}"
        return visit.page("sign_in/dead_link.html", 410, code=error.code, again=again)


@router.post("/sign-in/token")
async def use_token(visit: Guest) -> Response:
    token = visit.form.get("token")
    with visit.form.catching():
        try:
            async with Credentials(visit.runtime, token).session() as (_, caller):
                caller.require_person()
        except Unauthenticated:
            unknown = visit.gettext("This token is unknown, expired or revoked.")
            raise Invalid.field("token", unknown) from None
        return _enter(visit, caller.tenant, sessions.borrowing(visit.runtime, token), _next(visit))
    return await ways_in(visit)


# A link and not a form: the content security policy keeps forms, redirects included, on this site.
@router.get("/sign-in/oidc")
async def leave_for_provider(visit: Guest, tenant: Key) -> Response:
    attempt = oidc.Attempt(tenant=tenant)
    response = RedirectResponse(await oidc.authorization_url(visit.runtime, attempt), 303)
    kept = attempt.model_dump() | {"next": _next(visit)}
    signed = visit.runtime.secrets.sign("oidc", kept, visit.formats.now + _TIME_AT_PROVIDER)
    visit.set_cookie(response, "oidc", signed, _TIME_AT_PROVIDER)
    return response


@router.get("/sign-in/oidc/callback")
async def return_from_provider(visit: Guest, state: str = "", code: str = "") -> Response:
    try:
        kept = visit.runtime.secrets.verify("oidc", visit.cookie("oidc"))
    except Unauthenticated:
        late = visit.gettext("That sign-in took too long, or began in another browser.")
        return visit.redirect("/console/sign-in", late, "warn")
    attempt = oidc.Attempt.model_validate(kept)
    try:
        person = await oidc.identify(visit.runtime, attempt, state, code)
    except oidc.SignInFailed as error:
        query = urlencode({"tenant": attempt.tenant, "next": kept["next"]})
        response = visit.redirect(f"/console/sign-in?{query}", error.message, "bad")
    else:
        async with visit.runtime.db.tenant(attempt.tenant) as tx:
            session = await sessions.begin(visit.runtime, tx, person)
        response = _enter(visit, attempt.tenant, session, kept["next"])
    visit.clear_cookie(response, "oidc")
    return response


@personas.post("/sign-in/persona")
async def become(visit: Guest) -> Response:
    with visit.form.catching():
        choice = visit.form.parse(PersonaChoice)
        async with visit.runtime.db.tenant(choice.tenant) as tx:
            if not await names.names_of(tx, [choice.person]):
                raise Invalid.field("person", visit.gettext("Nobody has that id."))
            session = await sessions.begin(visit.runtime, tx, choice.person)
        return _enter(visit, choice.tenant, session, _next(visit))
    return await ways_in(visit)


@router.post("/sign-out")
async def sign_out(visit: Visit) -> Response:
    async with visit.tx() as tx:
        await sessions.end(visit.runtime, tx, visit.cookie("session"))
    response = visit.redirect("/console/sign-in", visit.gettext("You are signed out."))
    visit.clear_cookie(response, "session")
    return response
