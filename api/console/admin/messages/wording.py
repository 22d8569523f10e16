"""Notice types: turning the optional ones off, and the tenant's own wording for each."""

from contextlib import suppress
from functools import partial
from typing import Any

from babel import Locale as KnownLocale
from babel import UnknownLocaleError
from fastapi import APIRouter, Response

from api.console.admin.nesting import flat, listed, part
from api.console.posting.editing import editing
from api.console.visits import PersonVisit, Visit
from ntf import editables
from ntf.notices.types import catalog, overrides
from ntf.notices.types.definitions import Locale, NoticeType, Wording
from ntf.notices.types.overrides import Override, OverrideFilter, PreviewRequest
from ntf.paging import Paging

router = APIRouter(prefix="/admin/notices")

PAGE = "/console/admin/notices"


@router.get("")
async def index(visit: Visit) -> Response:
    page = await visit.call(catalog.list_types, visit.query(Paging))
    return await visit.render("admin/notices/types.html", page=page)


@router.post("/types/{key}/enabled")
async def switch(visit: Visit, key: str) -> Response:
    await visit.call(catalog.set_enabled, key, visit.form.get("enabled") == "true")
    return visit.redirect(PAGE, visit.gettext("Saved."))


@router.api_route("/types/{key}", methods=["GET", "POST"])
async def edit(visit: Visit, key: str, locale: Locale = "en") -> Response:
    view = await visit.call(catalog.get_type, key)
    saved = (await visit.call(overrides.list_overrides, OverrideFilter(type=key))).items
    own = {override.locale: override.wording() for override in saved}
    known = view.definition.templates | own
    others = view.definition.templates | {code: own[code] for code in own if code != locale}
    inherited = others.get(locale) or others.get(locale.partition("-")[0]) or others["en"]
    wording = own.get(locale, inherited)
    initial = partial(_initial, view.definition)
    saving = editing(visit, editables.wording(key, locale), initial, absent=initial(inherited))
    fields, preview = wording.model_dump(), None
    with visit.form.catching():
        typed = _typed(visit, view.definition) if visit.request.method == "POST" else fields
        typed = typed | {"type": key, "locale": locale}
        if "_reset" in visit.form:
            async with saving as tx:
                await overrides.delete_override(tx, visit.caller, key, locale)
            return visit.redirect(visit.here(), visit.gettext("The standard wording is back."))
        url = visit.runtime.config.url
        preview = await visit.call(overrides.preview, PreviewRequest.parse(typed), url)
        if "_save" in visit.form:  # After the preview, which a refusal must leave standing.
            async with saving as tx:
                await overrides.put_override(tx, visit.caller, Override.parse(typed))
            return visit.redirect(visit.here(), visit.gettext("Saved."))
    return await visit.render(
        "admin/notices/wording.html",
        type=view.definition,
        locale=locale,
        locales={code: _language(visit, code) for code in dict.fromkeys([*known, locale])},
        overridden=locale in own,
        initial=initial(wording),
        parameters=len(wording.whatsapp.parameters) if wording.whatsapp else 0,
        preview=preview,
    )


def _initial(type: NoticeType, wording: Wording) -> dict[str, str]:
    labels = [wording.actions.get(action.key) for action in type.actions]
    return flat(wording.model_dump() | {"actions": labels})


def _typed(visit: PersonVisit, type: NoticeType) -> dict[str, Any]:
    # Buttons are numbered in the form, since a dot in an action's key would nest.
    posted = visit.form.data()
    labels = part(posted, "actions")
    actions = {a.key: labels[str(at)] for at, a in enumerate(type.actions) if str(at) in labels}
    return {name: listed(value) for name, value in posted.items()} | {"actions": actions}


def _language(visit: PersonVisit, code: str) -> str:
    with suppress(ValueError, UnknownLocaleError):
        return KnownLocale.parse(code, "-").get_display_name(visit.formats.locale) or code
    return code
