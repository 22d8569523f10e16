"""Values that were sent and cannot be used yet, such as a manager who has still to arrive."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.db.bulk import upsert_all
from ntf.directory import queries, writes
from ntf.directory.fields.attributes import merged
from ntf.directory.models import Person
from ntf.directory.queries import among
from ntf.directory.rules import Change, is_allowed
from ntf.directory.scim import lines
from ntf.directory.scim.mapping import ATTRIBUTE, MANAGER
from ntf.directory.scim.tables import IS_USER, scim_pending
from ntf.directory.tables import people
from ntf.paging import Page, Paging

Reason = Literal["NOBODY", "SEVERAL", "LOOP", "UNREADABLE"]

# A first sync asks this for everyone, and each branch has an index.
_NAMED = sa.text("""
    SELECT person_id, 1 AS rank FROM ntf.scim_users WHERE id = :name
    UNION ALL SELECT id, 2 FROM ntf.people WHERE id = :name
    UNION ALL SELECT person_id, 3 FROM ntf.scim_users WHERE user_name = :key
    UNION ALL SELECT person_id, 3 FROM ntf.scim_users WHERE external_id = :name
    UNION ALL SELECT person_id, 3 FROM ntf.scim_users WHERE employee_number = :name
""")


class PendingValue(BaseModel):
    person_id: str
    field: str = Field(description="Such as `manager_id`, `phone` or `attributes.mentor`")
    value: str
    reason: Reason


async def list_pending(tx: Tx, caller: Caller, paging: Paging) -> Page[PendingValue]:
    caller.require(Permission.DIRECTORY_WRITE)
    order = scim_pending.c.field, scim_pending.c.person_id
    found = sa.select(scim_pending).order_by(*order).limit(paging.limit + 1)
    if paging.cursor:
        field, _, person = paging.cursor.partition(" ")
        found = found.where(sa.tuple_(*order) > (field, person))
    items = [PendingValue(**row._mapping) for row in await tx.all(found)]
    return paging.page(items, lambda item: f"{item.field} {item.person_id}")


async def whom(tx: Tx, name: str) -> set[str]:
    """Who may be meant by a SCIM id, a person's id, another id of a user, or else an address."""
    if found := await tx.all(_NAMED, {"name": name, "key": name.lower()}):
        best = min(row.rank for row in found)
        return {row.person_id for row in found if row.rank == best}
    if "@" not in name:
        return set()
    # The address of a leaver whom the provider has not sent may be that of someone still to come.
    current = (people.c.status != "INACTIVE") | IS_USER
    holds = sa.func.lower(people.c.email) == name.lower()
    holders = await tx.all(people.select().where(holds, current))
    return {row.id for row in holders if row.status != "INACTIVE"} or {row.id for row in holders}


async def forget(tx: Tx, fields: Mapping[str, Collection[str]]) -> None:
    """Takes the fields of each person."""
    pairs = [(person, field) for person, names in fields.items() for field in names]
    for start in range(0, len(pairs), 1000):
        pair = sa.tuple_(scim_pending.c.person_id, scim_pending.c.field)
        await tx.execute(scim_pending.delete().where(pair.in_(pairs[start : start + 1000])))


async def keep(tx: Tx, values: Iterable[PendingValue]) -> None:
    rows = [value.model_dump() | {"key": value.value.lower()} for value in values]
    await upsert_all(tx, scim_pending, rows)


async def link_to(tx: Tx, caller: Caller, written: Iterable[Person]) -> None:
    """After an import, which may have added those who were waited for."""
    if keys := set(await tx.scalars(sa.select(scim_pending.c.key).distinct())):
        names = (name for person in written for name in (person.id, person.email))
        await link(tx, caller, [name for name in names if name and name.lower() in keys])


async def link(tx: Tx, caller: Caller, names: Iterable[str | None]) -> None:
    """Tries again what waits for one of these names, and what a loop held back."""
    due = among(scim_pending.c.key, (name.lower() for name in names if name))
    due &= scim_pending.c.reason != "UNREADABLE"
    rows = await tx.all(sa.select(scim_pending).where(due | (scim_pending.c.reason == "LOOP")))
    waiting = [PendingValue(**row._mapping) for row in rows]
    while waiting:
        left = [value for value in waiting if not await _linked(tx, caller, value)]
        # One new line may have opened the loop that held another back.
        waiting = left if len(left) < len(waiting) else []


async def _linked(tx: Tx, caller: Caller, value: PendingValue) -> bool:
    person, found = value.person_id, await whom(tx, value.value)
    if len(found) != 1:
        return await _still(tx, value, "SEVERAL" if found else "NOBODY")
    changes = await _changes(tx, person, value.field, found.pop())
    if changes is None:
        return await _still(tx, value, "LOOP")
    if not all(is_allowed(caller, change) for change in changes):
        return False
    await forget(tx, {person: [value.field]})
    await writes.save(tx, caller, [change for change in changes if change.fields])
    await writes.audit_updates(tx, caller, changes)
    return True


async def _changes(tx: Tx, person: str, field: str, meant: str) -> list[Change] | None:
    """What it takes to use this value, or None while a loop stands in the way."""
    if field == MANAGER:
        return await lines.changes_for(tx, person, meant)
    before, key = (await queries.load(tx, [person]))[person], field.removeprefix(ATTRIBUTE)
    declared = (await queries.declared_fields(tx)).get(key)
    # The field may have been deleted, or given another type, during the wait.
    filled = {key: meant} if declared and declared.type == "PERSON" else {}
    return [Change.between(before, replace(before, attributes=merged(before.attributes, filled)))]


async def _still(tx: Tx, value: PendingValue, reason: Reason) -> Literal[False]:
    if reason != value.reason:
        value.reason = reason
        await keep(tx, [value])
    return False
