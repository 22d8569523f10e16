"""The little that any colleague may know of another: enough to show a name or pick a person."""

from collections.abc import Iterable

import sqlalchemy as sa
from pydantic import BaseModel

from ntf.access.permissions import Caller
from ntf.db import Tx
from ntf.directory.queries import among
from ntf.directory.tables import people, projects


class Colleague(BaseModel):
    id: str
    name: str
    department: str | None
    location: str | None


class Profile(Colleague):
    timezone: str | None
    locale: str | None


async def profile_of(tx: Tx, person: str) -> Profile:
    row = await tx.one(people.select().where(people.c.id == person))
    return Profile.model_validate(row, from_attributes=True)


async def names_of(tx: Tx, ids: Iterable[str | None]) -> dict[str, str]:
    """Unknown ids, such as `service:payroll` in a timeline, are left out."""
    if not (wanted := set(filter(None, ids))):
        return {}
    rows = await tx.all(sa.select(people.c.id, people.c.name).where(among(people.c.id, wanted)))
    return {row.id: row.name for row in rows}


async def search(tx: Tx, caller: Caller, text: str) -> list[Colleague]:
    """The first few active people with that id, or with that text in their name."""
    caller.require_person()
    exact = people.c.id == text
    query = (
        people.select()
        .where(people.c.status == "ACTIVE", exact | people.c.name.icontains(text, autoescape=True))
        .order_by(exact.desc(), people.c.name.istartswith(text, autoescape=True).desc())
        .order_by(people.c.name)
        .limit(8)
    )
    return [Colleague.model_validate(row, from_attributes=True) for row in await tx.all(query)]


async def departments_of(tx: Tx, ids: Iterable[str]) -> list[str]:
    department = people.c.department
    query = sa.select(department).distinct().where(among(people.c.id, ids), department.is_not(None))
    return list(await tx.scalars(query.order_by(department)))


async def project_names(tx: Tx) -> dict[str, str]:
    name = sa.func.coalesce(projects.c.name, projects.c.key)
    return {row[0]: row[1] for row in await tx.all(sa.select(projects.c.key, name).order_by(name))}
