"""A person's own language and time zone."""

from contextlib import suppress
from zoneinfo import available_timezones

from babel import Locale, UnknownLocaleError
from fastapi import APIRouter, Response

from api.console.language import LANGUAGES
from api.console.posting.editing import editing
from api.console.visits import Visit
from api.console.wording.words import capitalised
from ntf import editables
from ntf.directory.profiles import ProfileChange, change_profile

router = APIRouter(prefix="/profile")

# Plain `en` writes dates and numbers as the United States does.
_LOCALES = ("en_IN", "en_GB", "en_US", *LANGUAGES[1:])
_AREAS = ("Africa", "America", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific")
_ZONES = ("UTC", *sorted(z for z in available_timezones() if z.partition("/")[0] in _AREAS))


@router.get("")
async def show(visit: Visit) -> Response:
    # What an admin or an import stored is offered too, or saving the other field would lose it.
    locales = dict.fromkeys(filter(None, [*_LOCALES, visit.me.locale]))
    zones = dict.fromkeys(filter(None, [*_ZONES, visit.me.timezone]))
    return await visit.render(
        "profile.html",
        locales=[(code, _in_itself(code)) for code in locales],
        zones=sorted(((zone, _by_city(zone)) for zone in zones), key=lambda option: option[1]),
    )


@router.post("")
async def save(visit: Visit) -> Response:
    with visit.form.catching():
        async with editing(visit, editables.profile()) as tx:
            typed = {name: visit.form.get(name) or None for name in ProfileChange.model_fields}
            visit.speak_to(tx, await change_profile(tx, visit.caller, ProfileChange.parse(typed)))
        return visit.redirect("/console/profile", visit.gettext("Your profile is saved."))
    return await show(visit)


def _in_itself(code: str) -> str:
    """So that whoever cannot read the page can still find their language."""
    with suppress(ValueError, UnknownLocaleError):
        return capitalised(Locale.parse(code).display_name or code)
    return code


def _by_city(zone: str) -> str:
    """The city comes first, since typing in a list finds an option by how it begins."""
    area, _, city = zone.replace("_", " ").rpartition("/")
    return f"{city} ({area})" if area else city
