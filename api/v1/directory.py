"""People and their fields, departments, projects and calendars."""

from dataclasses import dataclass, fields
from typing import Annotated

from fastapi import Query

from api.deps import Authenticated, TenantTx, needs
from api.etags import ETag, IfMatch
from api.routing import Router
from ntf import editables
from ntf.access.permissions import Permission
from ntf.directory import auditors, people
from ntf.directory.fields import person_fields
from ntf.directory.fields.attributes import FieldChange, FieldKey, PersonField
from ntf.directory.hours import calendars
from ntf.directory.hours.calendars import LocationCalendar
from ntf.directory.hours.working_time import Calendar
from ntf.directory.models import Person, PersonChange
from ntf.directory.spelling import known, respelling
from ntf.directory.units import (
    Department,
    DepartmentChange,
    Project,
    ProjectChange,
    departments,
    projects,
)
from ntf.erasure.operation import Erased, erase
from ntf.paging import Page, Paging
from ntf.values import Name, PersonId

# Ids are the tenant's own, and `EMP/0042` is a common shape: hence `:path`.
router = Router(tags=["directory"])

Paged = Annotated[Paging, Query()]


@dataclass(frozen=True)
class SavedPerson(Person):
    warnings: known.Warnings = ()


class SavedDepartment(Department):
    warnings: known.Warnings = ()


class SavedCalendar(LocationCalendar):
    warnings: known.Warnings = ()


@router.get("/directory/names")
async def list_names(tx: TenantTx, caller: Authenticated) -> known.NameList:
    """The locations, departments and roles in use, to offer wherever one is typed."""
    return await known.list_names(tx, caller)


@router.post("/directory/respell")
async def respell_names(tx: TenantTx, caller: Authenticated) -> respelling.Variants:
    """Gives each place its usual letter case everywhere. Answers with what another must mend."""
    return await respelling.respell(tx, caller)


@router.get("/people")
async def list_people(
    tx: TenantTx, caller: Authenticated, query: Annotated[people.PeopleFilter, Query()]
) -> Page[Person]:
    return await people.list_people(tx, caller, query)


@router.get("/people/{id:path}")
async def get_person(tx: TenantTx, caller: Authenticated, id: PersonId, etag: ETag) -> Person:
    return etag.sent_with(await people.get_person(tx, caller, id))


@router.put("/people/{id:path}", dependencies=needs(Permission.DIRECTORY_WRITE))
async def put_person(
    tx: TenantTx, caller: Authenticated, id: PersonId, body: PersonChange, etag: IfMatch
) -> SavedPerson:
    await etag.check(tx, caller, editables.person(id))
    person = etag.sent_with(await people.put_person(tx, caller, id, body))
    named = body.model_fields_set & people.NAMED_FIELDS
    unknown = await known.unknown_in_person(tx, person) if named else []
    saved = {field.name: getattr(person, field.name) for field in fields(person)}
    idle = await auditors.warnings_about(tx, person) if "roles" in named else []
    return SavedPerson(**saved, warnings=tuple(map(str, [*unknown, *idle])))


@router.post("/people/{id:path}/erase")
async def erase_person(tx: TenantTx, caller: Authenticated, id: PersonId) -> Erased:
    """Blanks what NTF holds about a leaver, for good. Their decisions stay, under a pseudonym."""
    return await erase(tx, caller, id)


@router.get("/person-fields")
async def list_person_fields(
    tx: TenantTx, caller: Authenticated, paging: Paged
) -> Page[PersonField]:
    return await person_fields.list_fields(tx, caller, paging)


@router.get("/person-fields/{key}")
async def get_person_field(
    tx: TenantTx, caller: Authenticated, key: FieldKey, etag: ETag
) -> PersonField:
    return etag.sent_with(await person_fields.get_field(tx, caller, key))


@router.put("/person-fields/{key}", dependencies=needs(Permission.DIRECTORY_WRITE))
async def put_person_field(
    tx: TenantTx, caller: Authenticated, key: FieldKey, body: FieldChange, etag: IfMatch
) -> PersonField:
    """The type of a field that holds values, or that a chain reads, cannot change."""
    await etag.check(tx, caller, editables.person_field(key))
    return etag.sent_with(await person_fields.put_field(tx, caller, key, body))


@router.delete("/person-fields/{key}", status_code=204)
async def delete_person_field(
    tx: TenantTx, caller: Authenticated, key: FieldKey, etag: IfMatch
) -> None:
    """Refused while it holds values, or a chain reads it."""
    await etag.check(tx, caller, editables.person_field(key))
    await person_fields.delete_field(tx, caller, key)


@router.get("/departments")
async def list_departments(tx: TenantTx, caller: Authenticated, paging: Paged) -> Page[Department]:
    return await departments.list(tx, caller, paging)


@router.get("/departments/{key:path}")
async def get_department(tx: TenantTx, caller: Authenticated, key: Name, etag: ETag) -> Department:
    return etag.sent_with(await departments.get(tx, caller, key))


@router.put("/departments/{key:path}")
async def put_department(
    tx: TenantTx, caller: Authenticated, key: Name, body: DepartmentChange, etag: IfMatch
) -> SavedDepartment:
    await etag.check(tx, caller, editables.unit(departments, key))
    saved = etag.sent_with(await departments.put(tx, caller, key, body))
    unknown = await known.unknown_place(tx, "department", saved.key)
    return SavedDepartment(**dict(saved), warnings=tuple(map(str, unknown)))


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


@router.put("/calendars/{location:path}", dependencies=needs(Permission.TENANT_MANAGE))
async def put_calendar(
    tx: TenantTx, caller: Authenticated, location: Name, body: Calendar, etag: IfMatch
) -> SavedCalendar:
    await etag.check(tx, caller, editables.calendar(location))
    saved = etag.sent_with(await calendars.put_calendar(tx, caller, location, body))
    unknown = await known.unknown_place(tx, "location", saved.location)
    return SavedCalendar(**dict(saved), warnings=tuple(map(str, unknown)))


@router.delete("/calendars/{location:path}", status_code=204)
async def delete_calendar(
    tx: TenantTx, caller: Authenticated, location: Name, etag: IfMatch
) -> None:
    await etag.check(tx, caller, editables.calendar(location))
    await calendars.delete_calendar(tx, caller, location)
