"""Working-time calendars, for the tenant and for each location."""

from typing import get_args

from babel.dates import get_day_names
from fastapi import APIRouter, Response

from api.console.admin.adding import require_new
from api.console.admin.people import ZONES
from api.console.visits import Visit
from ntf.directory import calendars
from ntf.directory.working_time import Calendar, Weekday
from ntf.paging import Paging
from ntf.values import Model, Name

router = APIRouter(prefix="/admin/settings/calendars")


class Located(Model):
    location: Name


@router.get("")
async def index(visit: Visit, location: Name | None = None) -> Response:
    """With `location`, the form beside the list edits that one."""
    page = await visit.call(calendars.list_calendars, visit.query(Paging))
    calendar = Calendar(timezone=visit.settings.timezone)
    if location:
        calendar = await visit.call(calendars.get_calendar, location)
    day_names = get_day_names("abbreviated", locale=visit.formats.locale)
    return await visit.render(
        "admin/settings/calendars.html",
        page=page,
        location=location,
        initial=calendar.model_dump()
        | {
            "location": "" if page.items else "default",
            "hours": {end: f"{at:%H:%M}" for end, at in calendar.hours},
            "holidays": "\n".join(map(str, calendar.holidays)),
        },
        days={day: day_names[number] for number, day in enumerate(get_args(Weekday))},
        zones=ZONES,
    )


@router.post("")
async def save(visit: Visit, location: Name | None = None) -> Response:
    form = visit.form
    with form.catching():
        if location and "_delete" in form:
            await visit.call(calendars.delete_calendar, location)
        else:
            typed = form.data()
            place = Located.parse({"location": location or typed.pop("location", "")}).location
            if not location:
                await require_new(visit, "location", visit.call(calendars.get_calendar, place))
            saturdays = form.all("working_saturdays[]")
            typed["working_saturdays"] = [n for n in range(1, 6) if str(n) in saturdays]
            typed["holidays"] = form.get("holidays").replace(",", " ").split()
            await visit.call(calendars.put_calendar, place, Calendar.parse(typed))
        return visit.redirect(visit.here(location=None), visit.gettext("Saved."))
    return await index(visit, location)
