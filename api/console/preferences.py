"""Which notifications reach a person, where and when; and their phone."""

from typing import Any
from uuid import UUID

from fastapi import APIRouter, Response

from api.console.visits import Visit
from ntf.channels import devices, phones
from ntf.notices.models import Preferences
from ntf.notices.preferences import get_preferences, list_choices, put_preferences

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
        types=choices.items,
        phone=phone,
        devices=registered,
    )


async def _save(visit: Visit, before: Preferences, **changes: Any) -> Response:
    await visit.call(put_preferences, Preferences.parse(before.model_dump(mode="json") | changes))
    return visit.redirect(PAGE, visit.gettext("Your preferences are saved."))


@router.post("/timing")
async def save_timing(visit: Visit) -> Response:
    form = visit.form
    with form.catching():
        own = {"start": form.get("quiet_hours.start"), "end": form.get("quiet_hours.end")}
        return await _save(
            visit,
            await visit.call(get_preferences),
            quiet_hours={"own": own, "OFF": "OFF"}.get(form.get("_quiet")),
            digest=form.get("digest") or None,
            digest_hour=form.get("digest_hour") or None,
        )
    return await show(visit)


@router.post("/channels")
async def save_channels(visit: Visit) -> Response:
    """Only a box that was changed becomes a preference, so the rest go on following defaults."""
    with visit.form.catching():
        before = await visit.call(get_preferences)
        posted = visit.form.data()
        types = before.model_dump(mode="json")["types"]
        ticked = set(visit.form.all("_ticked"))
        for box in ticked ^ set(visit.form.all("_was_ticked")):
            key, _, channel = box.partition("/")
            types.setdefault(key, {})[channel] = box in ticked
        wider = {level: posted.get(level, {}) for level in ("channels", "categories")}
        return await _save(visit, before, types=types, **wider)
    return await show(visit)


@router.post("/reset")
async def reset_channels(visit: Visit) -> Response:
    before = await visit.call(get_preferences)
    return await _save(visit, before, channels={}, categories={}, types={})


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
        await visit.call(phones.set_whatsapp_opt_in, visit.form.get("opt_in") == "true")
        return visit.redirect(PAGE, visit.gettext("Your preferences are saved."))
    return await show(visit)


@router.post("/devices/{id}/remove")
async def remove_device(visit: Visit, id: UUID) -> Response:
    await visit.call(devices.remove_device, id)
    return visit.redirect(PAGE, visit.gettext("The device gets no more notifications."))
