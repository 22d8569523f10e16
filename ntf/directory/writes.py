"""The one path by which people are written, whether one at a time or a whole file."""

from collections.abc import Callable, Sequence
from itertools import islice

import sqlalchemy as sa

from ntf.access import audit, tokens
from ntf.access.permissions import OWNER, Caller, Permission
from ntf.db import Tx
from ntf.db.bulk import upsert_all
from ntf.directory.changes import announce_change, announce_contact, announce_timing
from ntf.directory.queries import among, declared_fields
from ntf.directory.rules import Change, check_authority, is_active_owner
from ntf.directory.scim import granted
from ntf.directory.tables import grants, people, person_attributes
from ntf.errors import Conflict
from ntf.phrases import Phrase

_BATCH = 5000

# Any other field of a person may move their own requests, and those of everyone below them.
_NOT_ROUTED_BY = {"name", "email", "phone", "locale"}
_NOT_FELT_BELOW = {"department", "location", "timezone", "roles"}
_ACTIVE_OWNERS = (
    sa.select(grants.c.person_id)
    .join(people, people.c.id == grants.c.person_id)
    .where(grants.c.role == OWNER, people.c.status == "ACTIVE")
)


async def begin_writing(tx: Tx, caller: Caller) -> None:
    """Writers take turns: two that are each harmless could close a loop or remove every owner."""
    caller.require(Permission.DIRECTORY_WRITE)
    await tx.lock("directory.write")


async def check(tx: Tx, caller: Caller, changes: Sequence[Change]) -> None:
    for change in changes:
        check_authority(caller, change)
    leaving = {
        c.after.id for c in changes if is_active_owner(c.before) and not is_active_owner(c.after)
    }
    if not leaving or any(is_active_owner(change.after) for change in changes):
        return
    if leaving.issuperset(await tx.scalars(_ACTIVE_OWNERS)):
        raise Conflict(
            Phrase(
                "%(person)r is the last owner, and must stay active and keep the role %(role)s. "
                "Make someone else an owner first.",
                person=min(leaving),
                role=OWNER,
            ),
            code="last_owner",
        )


async def save(
    tx: Tx, caller: Caller, changes: Sequence[Change], saved: Callable[[int], None] | None = None
) -> None:
    """Writes changes that have passed `check`, with all that follows from them."""
    for start in range(0, len(changes), _BATCH):
        batch = changes[start : start + _BATCH]
        await upsert_all(tx, people, [change.after for change in batch])
        await _save_roles(tx, caller, [change for change in batch if "roles" in change.fields])
        await _save_attributes(tx, caller, [c for c in batch if "attributes" in c.fields])
        if saved:
            saved(start + len(batch))
    await tokens.revoke_all_of(tx, [c.after.id for c in changes if c.before and not c.after.active])
    moved = [c.after.id for c in changes if not c.before or set(c.fields) - _NOT_ROUTED_BY]
    lines = [c.after.id for c in changes if set(c.fields) - _NOT_ROUTED_BY - _NOT_FELT_BELOW]
    await announce_change(tx, moved, lines=lines)
    await announce_timing(tx, [c.after.id for c in changes if c.before and "timezone" in c.fields])
    await announce_contact(tx, [c.after.id for c in changes if c.before and "email" in c.fields])


async def audit_updates(tx: Tx, caller: Caller, changes: Sequence[Change]) -> None:
    """Only of people who were here before. `save` has audited roles and attributes."""
    updates = ((c.after.id, c.audited) for c in changes if c.before and c.audited["fields"])
    while batch := dict(islice(updates, _BATCH)):
        await audit.record_each(tx, caller, "person.updated", batch)


async def _save_roles(tx: Tx, caller: Caller, changes: Sequence[Change]) -> None:
    if not changes:
        return
    holders = [change.after for change in changes]
    await tx.execute(grants.delete().where(among(grants.c.person_id, (p.id for p in holders))))
    rows = [
        {
            "person_id": person.id,
            "role": role.role,
            "location": role.location or "",
            "department": role.department or "",
        }
        for person in holders
        for role in person.roles
    ]
    await upsert_all(tx, grants, rows)
    await granted.note_given(tx, changes)
    details = {c.after.id: {"granted": c.granted, "withdrawn": c.withdrawn} for c in changes}
    await audit.record_each(tx, caller, "roles.changed", details)


async def _save_attributes(tx: Tx, caller: Caller, changes: Sequence[Change]) -> None:
    if not changes:
        return
    holders = among(person_attributes.c.person_id, (change.after.id for change in changes))
    await tx.execute(person_attributes.delete().where(holders))
    rows = [
        {"person_id": change.after.id, "field": key, "value": value}
        for change in changes
        for key, value in (change.after.attributes or {}).items()
    ]
    await upsert_all(tx, person_attributes, rows)
    fields = await declared_fields(tx)

    def audited(change: Change) -> dict[str, object]:
        values = {
            key: {"label": fields[key].label, "type": fields[key].type, "was": was, "now": now}
            for key, (was, now) in change.attributes.items()
        }
        return {"fields": list(values), audit.ATTRIBUTE_VALUES: values}

    details = {change.after.id: audited(change) for change in changes}
    await audit.record_each(tx, caller, "person.attributes_changed", details)
