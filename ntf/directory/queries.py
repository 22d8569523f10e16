"""Reading the directory. Nothing here checks a permission."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa

from ntf.db import Tx
from ntf.directory.fields.attributes import Fields, PersonField, Value
from ntf.directory.models import Person, Role, in_order
from ntf.directory.tables import grants, people, person_attributes, person_fields

_PERSON = sa.select(*(column for column in people.c if column.name != "tenant"))

_REPORTING_LINE = sa.text("""
    WITH RECURSIVE line AS (
        SELECT id, manager_id FROM ntf.people WHERE id = :id
        UNION
        SELECT above.* FROM line, LATERAL (
            SELECT id, manager_id FROM ntf.people WHERE id = line.manager_id LIMIT 1) above
    )
    SELECT id, manager_id FROM line
""")


def among(column: sa.ColumnElement[Any], values: Iterable[str]) -> sa.ColumnElement[bool]:
    """Like IN, but one parameter however many values there are."""
    return column == sa.any_(sa.literal(list(values), sa.ARRAY(sa.Text)))


async def load(tx: Tx, ids: Collection[str] | None = None) -> dict[str, Person]:
    """These people with their roles and attributes, or everyone."""
    records, held, filled = _PERSON, sa.select(grants), sa.select(person_attributes)
    if ids is not None:
        records = records.where(among(people.c.id, ids))
        held = held.where(among(grants.c.person_id, ids))
        filled = filled.where(among(person_attributes.c.person_id, ids))
    roles: defaultdict[str, tuple[Role, ...]] = defaultdict(tuple)
    for _, person, role, location, department in await tx.all(held):
        scope = {"location": location or None, "department": department or None}
        roles[person] += (Role(role=role, **scope),)
    values: defaultdict[str, dict[str, Value]] = defaultdict(dict)
    for _, person, field, value in await tx.all(filled):
        values[person][field] = value
    unset: dict[str, Value] = {}
    return {
        row.id: Person(
            **row._mapping,
            roles=in_order(roles.get(row.id, ())),
            attributes=values.get(row.id, unset),
        )
        for row in await tx.all(records)
    }


async def declared_fields(tx: Tx) -> Fields:
    """The tenant's person fields, in the order of their keys."""
    rows = sorted(await tx.all(sa.select(person_fields)), key=lambda row: row.key)
    return {row.key: PersonField(**row._mapping) for row in rows}


async def reporting_line(tx: Tx, person: str) -> dict[str, str | None]:
    """The manager of this person and of everyone above them; empty for an unknown id."""
    return {row.id: row.manager_id for row in await tx.all(_REPORTING_LINE, {"id": person})}


def matching(text: str) -> sa.ColumnElement[bool]:
    """People with every word of `text` somewhere in their name, id or e-mail."""
    known_as = sa.func.lower(sa.func.concat_ws(" ", people.c.name, people.c.id, people.c.email))
    found = [sa.func.strpos(known_as, sa.func.lower(word)) > 0 for word in text.split()[:5]]
    return sa.and_(sa.true(), *found)
