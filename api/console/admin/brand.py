"""The tenant's name, logo and colour, and where its links lead."""

from typing import Any

from fastapi import APIRouter, Response

from api.console.posting.editing import editing
from api.console.visits import Visit
from ntf import editables
from ntf.access.permissions import Permission
from ntf.brand import colours, logos
from ntf.directory.settings import get_settings, patch_settings
from ntf.tenant_settings import TenantSettings

router = APIRouter(prefix="/admin/settings/brand")

_PAGE = "/console/admin/settings/brand"
_FIELDS = ("brand.name", "brand.colour", "links.task", "links.request", "links.inbox")


def _initial(settings: TenantSettings) -> dict[str, Any]:
    stored = settings.model_dump()
    return {name: stored[name] or "" for name in _FIELDS}


@router.get("")
async def show(visit: Visit) -> Response:
    initial = _initial(await visit.call(get_settings))
    return await visit.render("admin/settings/brand.html", initial=initial, usual=colours.DEFAULT)


@router.post("")
async def save(visit: Visit) -> Response:
    form = visit.form
    with form.catching():
        patch = {name: form.get(name) or None for name in _FIELDS if name in form}
        async with editing(visit, editables.settings(), _initial) as tx:
            await patch_settings(tx, visit.caller, patch)
        return visit.redirect(_PAGE, visit.gettext("Saved."))
    return await show(visit)


@router.post("/logo")
async def upload_logo(visit: Visit) -> Response:
    visit.caller.require(Permission.TENANT_MANAGE)
    with visit.form.catching():
        await visit.call(logos.put_logo, await visit.form.file("logo").read())
        return visit.redirect(_PAGE, visit.gettext("Saved."))
    return await show(visit)


@router.post("/logo/remove")
async def remove_logo(visit: Visit) -> Response:
    await visit.call(logos.remove_logo)
    return visit.redirect(_PAGE, visit.gettext("The logo is removed."))
