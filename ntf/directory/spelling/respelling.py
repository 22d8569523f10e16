"""Mending places that are stored in more than one letter case, and so do not match."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.directory import queries, writes
from ntf.directory.changes import announce_change
from ntf.directory.models import in_order
from ntf.directory.rules import Change, is_allowed
from ntf.directory.spelling.known import SET_UP, Place, spellings_of
from ntf.directory.tables import grants, people

# For each kind of place, the usual spelling of every unusual one.
Variants = dict[Place, dict[str, str]]


async def find_variants(tx: Tx, caller: Caller) -> Variants:
    caller.require(Permission.DIRECTORY_WRITE)
    found: Variants = {}
    for place, column in SET_UP.items():
        names = await spellings_of(tx, place)
        granted = await tx.scalars(sa.select(grants.c[place]).distinct())
        keys = set(await tx.scalars(sa.select(column)))
        # Where both spellings have a calendar or a head, only an admin can say which is right.
        movable = [key for key in keys if names.usual(key) not in keys]
        stored = sorted({*names.staffed, *granted, *movable} - {""})
        found[place] = {name: names.usual(name) for name in stored if names.usual(name) != name}
    return found


async def respell(tx: Tx, caller: Caller) -> Variants:
    """Gives what is left: records that the caller may not change, such as their own roles."""
    caller.require(Permission.TENANT_MANAGE)
    await tx.allow_slow_statements()
    await writes.begin_writing(tx, caller)
    await tx.lock("calendars")
    variants = await find_variants(tx, caller)
    changes = [change for change in await _changes(tx, variants) if is_allowed(caller, change)]
    await writes.save(tx, caller, changes)
    await writes.audit_updates(tx, caller, changes)
    for place, column in SET_UP.items():
        keys = set(await tx.scalars(sa.select(column)))
        for name, usual in variants[place].items():
            if name in keys and usual not in keys:
                keys.add(usual)
                await tx.execute(
                    column.table.update().where(column == name).values({column: usual})
                )
                action = "calendar.saved" if place == "location" else "department.saved"
                await audit.record(tx, caller, action, usual)
    await announce_change(tx)
    return await find_variants(tx, caller)


async def _changes(tx: Tx, variants: Variants) -> list[Change]:
    def usual(record: object) -> dict[str, Any]:
        held = ((place, getattr(record, place)) for place in variants)
        return {place: variants[place].get(name, name) for place, name in held}

    holders = [
        sa.select(id).where(queries.among(id.table.c[place], names))
        for id in (people.c.id, grants.c.person_id)
        for place, names in variants.items()
    ]
    changes = []
    for person in (await queries.load(tx, await tx.scalars(sa.union(*holders)))).values():
        roles = in_order(tuple(role.model_copy(update=usual(role)) for role in person.roles))
        changes.append(Change.between(person, replace(person, roles=roles, **usual(person))))
    return changes
