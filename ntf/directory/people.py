"""Reading, finding and changing people."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.directory import queries, writes
from ntf.directory.fields import attributes
from ntf.directory.models import Person, PersonChange, Status
from ntf.directory.names import names_of
from ntf.directory.rules import Change, describe_loop, find_loops, sparing_roles
from ntf.directory.scim import pending
from ntf.directory.spelling.known import settle_person
from ntf.directory.tables import grants, people
from ntf.errors import Invalid, NotFound
from ntf.paging import Page, Paging
from ntf.phrases import Phrase
from ntf.values import Text

NAMED_FIELDS = {"location", "department", "roles"}


class PeopleFilter(Paging):
    q: Text | None = Field(None, max_length=200, description="Words of a name, id or e-mail")
    status: Status | None = None
    manager_id: Text | None = None
    department: Text | None = None
    location: Text | None = None
    role: Text | None = None


async def put_person(tx: Tx, caller: Caller, person_id: str, wanted: PersonChange) -> Person:
    await writes.begin_writing(tx, caller)
    before = (await queries.load(tx, [person_id])).get(person_id)
    old, given = before or Person(person_id, name=""), wanted.given()
    if "attributes" in given:
        values = await _read_attributes(tx, person_id, wanted.attributes)
        given["attributes"] = attributes.merged(old.attributes, values)
    after = replace(old, **given)
    if not after.name.strip():
        raise Invalid.field("name", "is required")
    if named := wanted.model_fields_set & NAMED_FIELDS:
        settled = await settle_person(tx, after)
        after = replace(after, **{field: getattr(settled, field) for field in named})
        after = sparing_roles(caller, before, after)
    change = Change.between(before, after)
    if not change.fields:
        return after
    await writes.check(tx, caller, [change])
    if "manager_id" in change.fields and after.manager_id is not None:
        await _check_manager(tx, person_id, after.manager_id)
    await writes.save(tx, caller, [change])
    if change.audited["fields"]:
        action = "person.updated" if before else "person.created"
        await audit.record(tx, caller, action, person_id, **change.audited)
    if not before or {"email", "manager_id"}.intersection(change.fields):
        await pending.link(tx, caller, [after.id, after.email])
    return after


async def _read_attributes(
    tx: Tx, person: str, given: Mapping[str, Any]
) -> dict[str, attributes.Value | None]:
    fields = await queries.declared_fields(tx)
    values = attributes.read(fields, given)
    named = {key: str(id) for key, id in values.items() if id and fields[key].type == "PERSON"}
    known = {person, *await names_of(tx, named.values())}
    for key, id in named.items():
        if id not in known:
            problem = Phrase("nobody has the id %(name)r", name=id)
            raise Invalid.field(f"attributes.{key}", problem, code="unknown_person")
    return values


async def _check_manager(tx: Tx, person: str, manager: str) -> None:
    managers = await queries.reporting_line(tx, manager) | {person: manager}
    if manager not in managers:
        raise Invalid.field(
            "manager_id", Phrase("nobody has the id %(name)r", name=manager), code="unknown_manager"
        )
    if loops := find_loops(managers, [person]):
        message = Phrase("would make a reporting loop: %(loops)s", loops=describe_loop(loops[0]))
        raise Invalid.field("manager_id", message, code="reporting_loop")


async def get_person(tx: Tx, caller: Caller, person_id: str) -> Person:
    person = (await queries.load(tx, [person_id])).get(person_id)
    if person is None or not await _may_read(tx, caller, person):
        raise NotFound(
            Phrase("There is no person %(name)r.", name=person_id), code="unknown_person"
        )
    return person if caller.can(Permission.DIRECTORY_WRITE) else replace(person, attributes=None)


async def _may_read(tx: Tx, caller: Caller, person: Person) -> bool:
    if caller.can(Permission.DIRECTORY_WRITE):
        return True
    if caller.person is None:
        return False
    scopes = (grant for grant in caller.grants if grant.role == "hr_manager")
    if any(scope.covers(person.location, person.department) for scope in scopes):
        return True
    return caller.person in await queries.reporting_line(tx, person.id)


async def list_people(tx: Tx, caller: Caller, query: PeopleFilter) -> Page[Person]:
    caller.require(Permission.DIRECTORY_WRITE)
    found = sa.select(people.c.id).order_by(people.c.id).limit(query.limit + 1)
    exact = query.model_dump(include={"status", "manager_id"})
    found = found.where(*(people.c[field] == value for field, value in exact.items() if value))
    for field, name in query.model_dump(include={"department", "location"}).items():
        if name:
            found = found.where(sa.func.lower(people.c[field]) == sa.func.lower(name))
    if query.cursor:
        found = found.where(people.c.id > query.cursor)
    if query.q:
        found = found.where(queries.matching(query.q))
    if query.role:
        holders = sa.select(grants.c.person_id).where(grants.c.role == query.role.lower())
        found = found.where(people.c.id.in_(holders))
    ids = await tx.scalars(found)
    records = await queries.load(tx, ids)
    return query.page([records[id] for id in ids if id in records], lambda person: person.id)
