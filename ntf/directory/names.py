"""The little that any colleague may know of another: enough to show a name or pick a person."""

from collections.abc import Iterable

import sqlalchemy as sa
from pydantic import BaseModel

from ntf.access.permissions import Caller
from ntf.db import Tx
from ntf.directory.tables import people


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
    if not (wanted := list(set(filter(None, ids)))):
        return {}
    among = people.c.id == sa.any_(sa.literal(wanted, sa.ARRAY(sa.Text)))
    return {row.id: row.name for row in await tx.all(people.select().where(among))}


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
