"""The locations, departments and roles that a tenant uses, and warnings about any others."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.access.permissions import ADMIN_ROLES, AUDITOR, Caller, Permission
from ntf.db import Tx
from ntf.directory.models import Person
from ntf.directory.spelling.spellings import KnownNames, Spellings, Unknown, folded
from ntf.directory.tables import calendars, departments, grants, people

Place = Literal["location", "department"]
Warnings = Annotated[
    tuple[str, ...],
    Field(exclude_if=lambda found: not found, description="What was saved but matches nothing."),
]

DEFAULT_CALENDAR = "default"
# Where a place is set up, whether or not anyone is in it.
SET_UP: dict[Place, sa.Column[str]] = {
    "location": calendars.c.location,
    "department": departments.c.key,
}

_SHIPPED_ROLES = frozenset([*ADMIN_ROLES, AUDITOR, "hr_manager", "finance_admin"])
_ROLES = sa.text("""
    SELECT role FROM ntf.grants WHERE person_id <> :without
    UNION
    SELECT jsonb_path_query(rule, 'strict $.** ? (@.role.type() == "string").role') #>> '{}'
    FROM (SELECT chain FROM ntf.chains UNION ALL SELECT recipients FROM ntf.subscriptions) r (rule)
""")


class NameList(BaseModel):
    locations: list[str]
    departments: list[str]
    roles: list[str]


async def list_names(tx: Tx, caller: Caller) -> NameList:
    caller.require(Permission.DIRECTORY_WRITE)
    known = await known_names(tx)
    return NameList(
        locations=list(known.locations),
        departments=list(known.departments),
        roles=sorted(known.roles),
    )


async def known_names(tx: Tx, without: str = "") -> KnownNames:
    """`without` is a person whose own record is not to vouch for a name."""
    return KnownNames(
        await spellings_of(tx, "location", without),
        await spellings_of(tx, "department", without),
        await _roles(tx, without) | {tx.settings.fallback_approver_role},
    )


async def spellings_of(tx: Tx, place: Place, without: str = "") -> Spellings:
    async def commonest_first(column: sa.Column[str], *where: sa.ColumnElement[bool]) -> list[str]:
        used = sa.select(column).where(column != "", *where).group_by(column)
        return list(await tx.scalars(used.order_by(sa.func.count().desc(), column)))

    set_up = await commonest_first(SET_UP[place])
    if place == "location":
        set_up = [name for name in set_up if name != DEFAULT_CALENDAR]
    granted = await commonest_first(grants.c[place], grants.c.person_id != without)
    staffed = await commonest_first(people.c[place], people.c.id != without)
    return Spellings(staffed, set_up + granted)


async def _roles(tx: Tx, without: str = "") -> frozenset[str]:
    return _SHIPPED_ROLES | {row.role for row in await tx.all(_ROLES, {"without": without})}


async def roles_held(tx: Tx) -> frozenset[str]:
    """Unlike `known_names`, it does not take a chain's word for a role."""
    granted = await tx.scalars(sa.select(grants.c.role).distinct())
    return _SHIPPED_ROLES | {*granted, tx.settings.fallback_approver_role}


async def settle_person(tx: Tx, person: Person) -> Person:
    """The same record, in the spellings that the rest of the tenant uses."""
    if await _is_usual(tx, person):
        return person
    known = await known_names(tx, without=person.id)
    return replace(
        person,
        location=person.location and known.locations.staff(person.location),
        department=person.department and known.departments.staff(person.department),
        roles=known.settle_roles(person.roles),
    )


async def unknown_in_person(tx: Tx, person: Person) -> list[Unknown]:
    if await _is_usual(tx, person):
        return []
    known, found = await known_names(tx, without=person.id), []
    for place, names in known.places.items():
        if name := getattr(person, place):
            if name not in names.staffed and name not in list(names):
                found.append(Unknown.among(place, name, names))
            names.staffed[name] = None
    return [*found, *known.unknown_in(person.roles)]


async def _is_usual(tx: Tx, person: Person) -> bool:
    """Most records hold only what a colleague's does, which is found without reading everyone."""
    used = {(place, getattr(held, place)) for held in (person, *person.roles) for place in SET_UP}
    if len(used) > 8 or not _SHIPPED_ROLES.issuperset(role.role for role in person.roles):
        return False
    colleague = sa.exists().where(people.c.id != person.id)
    shared = [colleague.where(people.c[place] == name) for place, name in used if name]
    return not shared or bool(await tx.scalar(sa.select(sa.and_(*shared))))


async def unknown_place(tx: Tx, place: Place, name: str) -> list[Unknown]:
    """For a calendar or a department that nobody is in."""
    if (place, name) == ("location", DEFAULT_CALENDAR):
        return []
    staffed = (await spellings_of(tx, place)).staffed
    return [] if name in staffed else [Unknown.among(place, name, staffed)]


async def unknown_role(tx: Tx, role: str) -> list[Unknown]:
    roles = await _roles(tx)
    return [] if role in roles else [Unknown.among("role", role, roles)]


async def unheld_roles(tx: Tx, roles: Iterable[str | None]) -> list[Unknown]:
    """For a rule that names roles, and so would vouch for them itself."""
    held = await roles_held(tx)
    return [Unknown.among("role", role, held) for role in roles if role and role not in held]


async def stored_key(tx: Tx, place: Place, typed: str) -> str:
    """The key of the calendar or department that `typed` means, in whatever case it was saved."""
    keys = await tx.scalars(sa.select(SET_UP[place]).order_by(SET_UP[place]))
    alike = [key for key in keys if folded(key) == folded(typed)]
    if not alike or typed in alike:
        return typed
    names = await spellings_of(tx, place)
    meant = names.settle(typed)
    return meant if meant in alike else next((k for k in alike if names.settle(k) == meant), typed)


async def settle_key(tx: Tx, place: Place, typed: str) -> tuple[str, bool]:
    """The key to save under, and whether a row in another letter case was moved to it."""
    column, stored = SET_UP[place], await stored_key(tx, place, typed)
    is_default = (place, folded(typed)) == ("location", DEFAULT_CALENDAR)
    names = await spellings_of(tx, place)
    key = DEFAULT_CALENDAR if is_default and typed not in names.staffed else names.settle(typed)
    if key == stored or await tx.first(sa.select(column).where(column == key)):
        return stored, False
    moved = column.table.update().where(column == stored).values({column: key})
    return key, bool(await tx.first(moved.returning(column)))
