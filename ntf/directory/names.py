"""The little that any colleague may know of another: enough to show a name or pick a person."""

from collections.abc import Iterable

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.access.permissions import Caller
from ntf.db import Tx
from ntf.directory.queries import among
from ntf.directory.tables import departments, people, projects
from ntf.paging import Page, Paging, bad_cursor
from ntf.values import Text

# Built once, since most answers of the API run it.
_NAMES = sa.text("SELECT id, name FROM ntf.people WHERE id = ANY(:ids)")


class Colleague(BaseModel):
    id: str
    name: str
    department: str | None
    location: str | None


class Profile(Colleague):
    timezone: str | None
    locale: str | None


class Search(Paging):
    q: Text = Field(default="", max_length=200, description="An id, or part of a name")


async def profile_of(tx: Tx, person: str) -> Profile:
    row = await tx.one(people.select().where(people.c.id == person))
    return Profile.model_validate(row, from_attributes=True)


async def names_of(tx: Tx, ids: Iterable[str | None]) -> dict[str, str]:
    """Unknown ids, such as `service:payroll` in a timeline, are left out."""
    if not (wanted := set(filter(None, ids))):
        return {}
    return {row.id: row.name for row in await tx.all(_NAMES, {"ids": list(wanted)})}


async def search(tx: Tx, caller: Caller, query: Search) -> Page[Colleague]:
    """Active people with that id, then those whose name starts with the text, or has it."""
    caller.require_person()
    text, name = query.q.strip(), people.c.name
    exact = people.c.id == text
    order = (~exact, ~name.istartswith(text, autoescape=True), name, people.c.id)
    matches = exact | name.icontains(text, autoescape=True)
    found = people.select().where(people.c.status == "ACTIVE", matches).order_by(*order)
    if query.cursor:
        last = await tx.first(sa.select(*order).where(people.c.id == query.cursor))
        if last is None:
            raise bad_cursor()
        found = found.where(sa.tuple_(*order) > sa.tuple_(*map(sa.literal, last)))
    rows = await tx.all(found.limit(query.limit + 1))
    colleagues = [Colleague.model_validate(row, from_attributes=True) for row in rows]
    return query.page(colleagues, lambda colleague: colleague.id)


async def departments_of(tx: Tx, ids: Iterable[str]) -> list[str]:
    department = people.c.department
    query = sa.select(department).distinct().where(among(people.c.id, ids), department.is_not(None))
    return list(await tx.scalars(query.order_by(department)))


async def project_names(tx: Tx) -> dict[str, str]:
    return await _unit_names(tx, projects)


async def department_names(tx: Tx) -> dict[str, str]:
    return await _unit_names(tx, departments)


async def _unit_names(tx: Tx, units: sa.Table) -> dict[str, str]:
    name = sa.func.coalesce(units.c.name, units.c.key)
    return {row[0]: row[1] for row in await tx.all(sa.select(units.c.key, name).order_by(name))}
