"""Which notifications reach a person, where and when; and their phone."""

from functools import partial
from typing import Any
from uuid import UUID

from fastapi import APIRouter, Response

from api.console.posting.editing import editing
from api.console.visits import Visit
from ntf import editables
from ntf.channels.models import Phone
from ntf.channels.recipients import devices, phones
from ntf.db import Tx
from ntf.notices.centre.preferences import get_preferences, list_choices, put_preferences
from ntf.notices.models import Preferences
from ntf.tenant_settings import QuietHours

router = APIRouter(prefix="/preferences")

PAGE = "/console/preferences"


@router.get("")
async def show(visit: Visit) -> Response:
    async with visit.tx() as tx:
        preferences = await get_preferences(tx, visit.caller)
        choices = await list_choices(tx, visit.caller)
        phone = await phones.get_phone(tx, visit.caller)
        registered = await devices.list_devices(tx, visit.caller)
    return await visit.render(
        "preferences.html",
        preferences=preferences.model_dump(mode="json"),
        timing=_timing(visit, preferences),
        types=choices.items,
        phone=phone,
        consent=_consent(phone),
        devices=registered,
    )


def _timing(visit: Visit, preferences: Preferences) -> dict[str, Any]:
    own = preferences.quiet_hours
    hours = own if isinstance(own, QuietHours) else visit.settings.quiet_hours or QuietHours()
    return preferences.model_dump(mode="json") | {
        "_quiet": "own" if own is hours else own,
        "quiet_hours": {"start": f"{hours.start:%H:%M}", "end": f"{hours.end:%H:%M}"},
    }


def _consent(phone: Phone) -> dict[str, Any]:
    return {"opt_in": phone.whatsapp_opt_in}


async def _save(visit: Visit, tx: Tx, **changes: Any) -> Response:
    before = (await get_preferences(tx, visit.caller)).model_dump(mode="json")
    await put_preferences(tx, visit.caller, Preferences.parse(before | changes))
    return visit.redirect(PAGE, visit.gettext("Your preferences are saved."))


@router.post("/timing")
async def save_timing(visit: Visit) -> Response:
    form = visit.form
    with form.catching():
        own = {"start": form.get("quiet_hours.start"), "end": form.get("quiet_hours.end")}
        async with editing(
            visit, editables.preferences(visit.caller), partial(_timing, visit)
        ) as tx:
            return await _save(
                visit,
                tx,
                quiet_hours={"own": own, "OFF": "OFF"}.get(form.get("_quiet")),
                digest=form.get("digest") or None,
                digest_hour=form.get("digest_hour") or None,
            )
    return await show(visit)


@router.post("/channels")
async def save_channels(visit: Visit) -> Response:
    """Only a box that was changed becomes a preference, so the rest go on following defaults."""
    with visit.form.catching():
        async with editing(visit, editables.preferences(visit.caller)) as tx:
            posted = visit.form.data()
            types = (await get_preferences(tx, visit.caller)).model_dump(mode="json")["types"]
            ticked = set(visit.form.all("_ticked"))
            for box in ticked ^ set(visit.form.all("_was_ticked")):
                key, _, channel = box.partition("/")
                types.setdefault(key, {})[channel] = box in ticked
            wider = {level: posted.get(level, {}) for level in ("channels", "categories")}
            return await _save(visit, tx, types=types, **wider)
    return await show(visit)


@router.post("/reset")
async def reset_channels(visit: Visit) -> Response:
    with visit.form.catching():
        async with editing(visit, editables.preferences(visit.caller)) as tx:
            return await _save(visit, tx, channels={}, categories={}, types={})
    return await show(visit)


@router.post("/phone/code")
async def send_code(visit: Visit) -> Response:
    with visit.form.catching():
        await phones.send_code(visit.runtime, visit.caller)
        return visit.redirect(PAGE, visit.gettext("A code is on its way to your phone."))
    return await show(visit)


@router.post("/phone/confirm")
async def confirm_code(visit: Visit) -> Response:
    with visit.form.catching():
        await phones.confirm_code(visit.runtime, visit.caller, visit.form.get("code")[:20])
        return visit.redirect(PAGE, visit.gettext("Your number is verified."))
    return await show(visit)


@router.post("/phone/whatsapp")
async def set_whatsapp(visit: Visit) -> Response:
    with visit.form.catching():
        async with editing(visit, editables.phone(visit.caller), _consent) as tx:
            await phones.set_whatsapp_opt_in(tx, visit.caller, visit.form.get("opt_in") == "true")
        return visit.redirect(PAGE, visit.gettext("Your preferences are saved."))
    return await show(visit)


@router.post("/devices/{id}/remove")
async def remove_device(visit: Visit, id: UUID) -> Response:
    await visit.call(devices.remove_device, id)
    return visit.redirect(PAGE, visit.gettext("The device gets no more notifications."))
