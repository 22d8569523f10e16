"""The owner's screen for how people sign in."""

from contextlib import suppress
from functools import partial

from fastapi import APIRouter, Response

from api.console.posting.editing import editing, require_unchanged
from api.console.visits import Visit
from ntf import editables
from ntf.directory.settings import patch_settings
from ntf.errors import NotFound
from ntf.sign_in import oidc, providers
from ntf.tenant_settings import TenantSettings

router = APIRouter(prefix="/admin/settings/sign-in")

PAGE = "/console/admin/settings/sign-in"


def _links(settings: TenantSettings) -> dict[str, bool]:
    return {"on": settings.sign_in_email_link}


@router.get("")
async def show(visit: Visit) -> Response:
    provider = None
    with suppress(NotFound):
        provider = await visit.call(providers.get_provider, visit.runtime)
    return await visit.render(
        "sign_in/settings.html",
        provider=provider,
        links=_links(visit.settings),
        redirect_uri=oidc.redirect_uri(visit.runtime),
    )


@router.post("/provider")
async def save_provider(visit: Visit) -> Response:
    with visit.form.catching():
        change = visit.form.parse(providers.ProviderChange)
        stored = editables.sign_in_provider(visit.runtime)
        unchanged = partial(require_unchanged, visit, editable=stored, absent={})
        await providers.put_provider(visit.runtime, visit.caller, change, unchanged)
        return visit.redirect(PAGE, visit.gettext("Saved."))
    return await show(visit)


@router.post("/provider/remove")
async def remove_provider(visit: Visit) -> Response:
    with visit.form.catching():
        async with editing(visit, editables.sign_in_provider(visit.runtime), absent={}) as tx:
            await providers.delete_provider(tx, visit.caller)
        return visit.redirect(PAGE, visit.gettext("Saved."))
    return await show(visit)


@router.post("/links")
async def allow_links(visit: Visit) -> Response:
    with visit.form.catching():
        wanted = {"sign_in.email_link": visit.form.get("on") == "true"}
        async with editing(visit, editables.settings(), _links) as tx:
            await patch_settings(tx, visit.caller, wanted)
        return visit.redirect(PAGE, visit.gettext("Saved."))
    return await show(visit)
