"""The owner's screen for how people sign in."""

from contextlib import suppress

from fastapi import APIRouter, Response

from api.console.visits import Visit
from ntf.directory.settings import patch_settings
from ntf.errors import NotFound
from ntf.sign_in import oidc, providers

router = APIRouter(prefix="/admin/settings/sign-in")

PAGE = "/console/admin/settings/sign-in"


@router.get("")
async def show(visit: Visit) -> Response:
    provider = None
    with suppress(NotFound):
        provider = await visit.call(providers.get_provider, visit.runtime)
    return await visit.render(
        "sign_in/settings.html", provider=provider, redirect_uri=oidc.redirect_uri(visit.runtime)
    )


@router.post("/provider")
async def save_provider(visit: Visit) -> Response:
    with visit.form.catching():
        change = visit.form.parse(providers.ProviderChange)
        await providers.put_provider(visit.runtime, visit.caller, change)
        return visit.redirect(PAGE, visit.gettext("Saved."))
    return await show(visit)


@router.post("/provider/remove")
async def remove_provider(visit: Visit) -> Response:
    await visit.call(providers.delete_provider)
    return visit.redirect(PAGE, visit.gettext("Saved."))


@router.post("/links")
async def allow_links(visit: Visit) -> Response:
    with visit.form.catching():
        await visit.call(patch_settings, {"sign_in.email_link": visit.form.get("on") == "true"})
        return visit.redirect(PAGE, visit.gettext("Saved."))
    return await show(visit)
