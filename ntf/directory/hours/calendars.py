"""Each location's working-time calendar. The location `default` is the tenant's own."""

from typing import Any

import sqlalchemy as sa

from ntf.access import audit
from ntf.access.differences import difference
from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.db.bulk import upsert_all
from ntf.directory.changes import announce_part
from ntf.directory.hours.working_time import Calendar
from ntf.directory.spelling.known import settle_key, stored_key
from ntf.directory.tables import calendars
from ntf.errors import NotFound
from ntf.paging import Page, Paging
from ntf.phrases import Phrase


class LocationCalendar(Calendar):
    location: str


async def put_calendar(
    tx: Tx, caller: Caller, location: str, calendar: Calendar
) -> LocationCalendar:
    caller.require(Permission.TENANT_MANAGE)
    stored = calendar.model_dump(mode="json")
    await tx.lock("calendars")
    location, moved = await settle_key(tx, "location", location)
    before = await _stored(tx, location)
    if moved or stored != before:
        await upsert_all(tx, calendars, [{"location": location, "calendar": stored}])
        await audit.record(tx, caller, "calendar.saved", location, **difference(before, stored))
        await announce_part(tx, "calendars")
    return LocationCalendar(location=location, **stored)


async def get_calendar(tx: Tx, caller: Caller, location: str) -> LocationCalendar:
    caller.require(Permission.TENANT_MANAGE)
    location = await stored_key(tx, "location", location)
    if stored := await _stored(tx, location):
        return LocationCalendar(location=location, **stored)
    raise NotFound(Phrase("There is no calendar for %(name)r.", name=location))


async def list_calendars(tx: Tx, caller: Caller, paging: Paging) -> Page[LocationCalendar]:
    caller.require(Permission.TENANT_MANAGE)
    found = sa.select(calendars).where(calendars.c.location > (paging.cursor or ""))
    rows = await tx.all(found.order_by(calendars.c.location).limit(paging.limit + 1))
    items = [LocationCalendar(location=row.location, **row.calendar) for row in rows]
    return paging.page(items, lambda calendar: calendar.location)


async def delete_calendar(tx: Tx, caller: Caller, location: str) -> None:
    location = (await get_calendar(tx, caller, location)).location
    gone = calendars.delete().where(calendars.c.location == location)
    was = await tx.scalar(gone.returning(calendars.c.calendar))
    await audit.record(tx, caller, "calendar.deleted", location, **was or {})
    await announce_part(tx, "calendars")


async def _stored(tx: Tx, location: str) -> dict[str, Any] | None:
    row = await tx.first(sa.select(calendars).where(calendars.c.location == location))
    return row.calendar if row else None
