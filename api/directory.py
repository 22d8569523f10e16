"""People, departments, projects and calendars."""

from typing import Annotated

from fastapi import APIRouter, Query

from api.deps import Authenticated, TenantTx
from api.etags import ETag, IfMatch
from ntf import editables
from ntf.directory import calendars, people
from ntf.directory.calendars import LocationCalendar
from ntf.directory.models import Person, PersonChange
from ntf.directory.units import (
    Department,
    DepartmentChange,
    Project,
    ProjectChange,
    departments,
    projects,
)
from ntf.directory.working_time import Calendar
from ntf.erasure.operation import Erased, erase
from ntf.paging import Page, Paging
from ntf.values import Name, PersonId

# Ids are the tenant's own, and `EMP/0042` is a common shape: hence `:path`.
router = APIRouter(tags=["directory"])

Paged = Annotated[Paging, Query()]


@router.get("/people")
async def list_people(
    tx: TenantTx, caller: Authenticated, query: Annotated[people.PeopleFilter, Query()]
) -> Page[Person]:
    return await people.list_people(tx, caller, query)


@router.get("/people/{id:path}")
async def get_person(tx: TenantTx, caller: Authenticated, id: PersonId, etag: ETag) -> Person:
    return etag.sent_with(await people.get_person(tx, caller, id))


@router.put("/people/{id:path}")
async def put_person(
    tx: TenantTx, caller: Authenticated, id: PersonId, body: PersonChange, etag: IfMatch
) -> Person:
    await etag.check(tx, caller, editables.person(id))
    return etag.sent_with(await people.put_person(tx, caller, id, body))


@router.post("/people/{id:path}/erase")
async def erase_person(tx: TenantTx, caller: Authenticated, id: PersonId) -> Erased:
    """Blanks what NTF holds about a leaver, for good. Their decisions stay, under a pseudonym."""
    return await erase(tx, caller, id)


@router.get("/departments")
async def list_departments(tx: TenantTx, caller: Authenticated, paging: Paged) -> Page[Department]:
    return await departments.list(tx, caller, paging)


@router.get("/departments/{key:path}")
async def get_department(tx: TenantTx, caller: Authenticated, key: Name, etag: ETag) -> Department:
    return etag.sent_with(await departments.get(tx, caller, key))


@router.put("/departments/{key:path}")
async def put_department(
    tx: TenantTx, caller: Authenticated, key: Name, body: DepartmentChange, etag: IfMatch
) -> Department:
    await etag.check(tx, caller, editables.unit(departments, key))
    return etag.sent_with(await departments.put(tx, caller, key, body))


@router.delete("/departments/{key:path}", status_code=204)
async def delete_department(tx: TenantTx, caller: Authenticated, key: Name, etag: IfMatch) -> None:
    await etag.check(tx, caller, editables.unit(departments, key))
    await departments.delete(tx, caller, key)


@router.get("/projects")
async def list_projects(tx: TenantTx, caller: Authenticated, paging: Paged) -> Page[Project]:
    return await projects.list(tx, caller, paging)


@router.get("/projects/{key:path}")
async def get_project(tx: TenantTx, caller: Authenticated, key: Name, etag: ETag) -> Project:
    return etag.sent_with(await projects.get(tx, caller, key))


@router.put("/projects/{key:path}")
async def put_project(
    tx: TenantTx, caller: Authenticated, key: Name, body: ProjectChange, etag: IfMatch
) -> Project:
    await etag.check(tx, caller, editables.unit(projects, key))
    return etag.sent_with(await projects.put(tx, caller, key, body))


@router.delete("/projects/{key:path}", status_code=204)
async def delete_project(tx: TenantTx, caller: Authenticated, key: Name, etag: IfMatch) -> None:
    await etag.check(tx, caller, editables.unit(projects, key))
    await projects.delete(tx, caller, key)


@router.get("/calendars")
async def list_calendars(
    tx: TenantTx, caller: Authenticated, paging: Paged
) -> Page[LocationCalendar]:
    return await calendars.list_calendars(tx, caller, paging)


@router.get("/calendars/{location:path}")
async def get_calendar(
    tx: TenantTx, caller: Authenticated, location: Name, etag: ETag
) -> LocationCalendar:
    return etag.sent_with(await calendars.get_calendar(tx, caller, location))


@router.put("/calendars/{location:path}")
async def put_calendar(
    tx: TenantTx, caller: Authenticated, location: Name, body: Calendar, etag: IfMatch
) -> LocationCalendar:
    await etag.check(tx, caller, editables.calendar(location))
    return etag.sent_with(await calendars.put_calendar(tx, caller, location, body))


@router.delete("/calendars/{location:path}", status_code=204)
async def delete_calendar(
    tx: TenantTx, caller: Authenticated, location: Name, etag: IfMatch
) -> None:
    await etag.check(tx, caller, editables.calendar(location))
    await calendars.delete_calendar(tx, caller, location)
