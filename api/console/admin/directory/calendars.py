"""Working-time calendars, for the tenant and for each location."""

from typing import Any, get_args

from babel.dates import get_day_names
from fastapi import APIRouter, Response

from api.console.admin.directory.people import ZONES
from api.console.admin.directory.units import saved_note
from api.console.posting.editing import adding, editing
from api.console.visits import Visit
from ntf import editables
from ntf.directory.hours import calendars
from ntf.directory.hours.working_time import Calendar, Weekday
from ntf.directory.spelling import known
from ntf.paging import Paging
from ntf.values import Model, Name

router = APIRouter(prefix="/admin/settings/calendars")


class Located(Model):
    location: Name


def _initial(calendar: Calendar) -> dict[str, Any]:
    return calendar.model_dump() | {
        "hours": {end: f"{at:%H:%M}" for end, at in calendar.hours},
        "holidays": "\n".join(map(str, calendar.holidays)),
    }


@router.get("")
async def index(visit: Visit, location: Name | None = None) -> Response:
    """With `location`, the form beside the list edits that one."""
    page = await visit.call(calendars.list_calendars, visit.query(Paging))
    calendar = Calendar(timezone=visit.settings.timezone)
    if location:
        calendar = await visit.call(calendars.get_calendar, location)
    day_names = get_day_names("abbreviated", locale=visit.formats.locale)
    async with visit.tx() as tx:
        places = await known.spellings_of(tx, "location")
    return await visit.render(
        "admin/settings/calendars.html",
        page=page,
        location=location,
        initial=_initial(calendar) | {"location": "" if page.items else "default"},
        days={day: day_names[number] for number, day in enumerate(get_args(Weekday))},
        zones=ZONES,
        known={"locations": [known.DEFAULT_CALENDAR, *places]},
        staffed={known.DEFAULT_CALENDAR, *places.staffed},
    )


@router.post("")
async def save(visit: Visit, location: Name | None = None) -> Response:
    form = visit.form
    with form.catching():
        typed = form.data()
        place = Located.parse({"location": location or typed.pop("location", "")}).location
        stored = editables.calendar(place)
        saving = editing(visit, stored, _initial) if location else adding(visit, stored, "location")
        async with saving as tx:
            if location and "_delete" in form:
                await calendars.delete_calendar(tx, visit.caller, location)
                return visit.redirect(visit.here(location=None), visit.gettext("Deleted."))
            saturdays = form.all("working_saturdays[]")
            typed["working_saturdays"] = [n for n in range(1, 6) if str(n) in saturdays]
            typed["holidays"] = form.get("holidays").replace(",", " ").split()
            saved = await calendars.put_calendar(tx, visit.caller, place, Calendar.parse(typed))
            unknown = await known.unknown_place(tx, "location", saved.location)
        return visit.redirect(visit.here(location=None), *saved_note(visit, unknown))
    return await index(visit, location)
