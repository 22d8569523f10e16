"""Which attributes of a SCIM user give a person's id, location and fields."""

from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sa

from ntf.access import audit
from ntf.access.differences import difference
from ntf.access.permissions import OWNER, Caller, Permission
from ntf.db import Tx
from ntf.db.bulk import upsert_all
from ntf.directory import queries, writes
from ntf.directory.fields import attributes
from ntf.directory.fields.attributes import Fields
from ntf.directory.rules import Change
from ntf.directory.scim import mapping, pending
from ntf.directory.scim.mapping import ATTRIBUTE, ScimSettings
from ntf.directory.scim.readings import read_texts
from ntf.directory.scim.tables import scim_groups, scim_pending, scim_settings, scim_users
from ntf.directory.spelling.known import spellings_of
from ntf.errors import Forbidden, Invalid
from ntf.phrases import Phrase


class Progress(NamedTuple):
    users: int
    groups: int
    pending: int


async def progress(tx: Tx, caller: Caller) -> Progress:
    caller.require(Permission.TENANT_MANAGE)
    tables = (scim_users, scim_groups, scim_pending)
    counts = (sa.select(sa.func.count()).select_from(table).scalar_subquery() for table in tables)
    return Progress(*await tx.one(sa.select(*counts)))


def require_owner(caller: Caller) -> None:
    if not caller.holds(OWNER):
        message = Phrase("Only an owner can change what the identity provider sets.")
        raise Forbidden(message, code="owner_required")


async def in_force(tx: Tx, fields: Fields) -> ScimSettings:
    """Without the person fields that have been deleted since."""
    stored = await tx.scalar(sa.select(scim_settings.c.settings)) or {}
    sources = {key: source for key, source in stored.get("fields", {}).items() if key in fields}
    return ScimSettings.parse(stored | {"fields": sources})


async def get_settings(tx: Tx, caller: Caller) -> ScimSettings:
    caller.require(Permission.TENANT_MANAGE)
    return await in_force(tx, await queries.declared_fields(tx))


async def put_settings(tx: Tx, caller: Caller, wanted: ScimSettings) -> ScimSettings:
    require_owner(caller)
    await tx.allow_slow_statements()
    await writes.begin_writing(tx, caller)
    fields = await queries.declared_fields(tx)
    attributes.read(fields, dict.fromkeys(wanted.fields))
    before = await in_force(tx, fields)
    if wanted != before:
        await upsert_all(tx, scim_settings, [{"settings": wanted.model_dump()}])
        await _read_again(tx, caller, before, wanted, fields)
        details = difference(_audited(before), _audited(wanted))
        await audit.record(tx, caller, "scim.changed", "scim", **details)
    return wanted


def _audited(settings: ScimSettings) -> dict[str, object]:
    sources = [f"{key}: {source}" for key, source in sorted(settings.fields.items())]
    return settings.model_dump(exclude={"fields"}) | {"field_sources": sources}


async def _read_again(
    tx: Tx, caller: Caller, before: ScimSettings, after: ScimSettings, fields: Fields
) -> None:
    """A provider sends only what changes, so a new source is applied to the users already here."""
    unmapped = (ATTRIBUTE + key for key in before.fields.keys() - after.fields.keys())
    await tx.execute(scim_pending.delete().where(queries.among(scim_pending.c.field, unmapped)))
    differing = {
        person: texts
        for person, user in await tx.all(sa.select(*scim_users.c["person_id", "resource"]))
        if (texts := mapping.changed(*(mapping.texts_of(user, s) for s in (before, after))))
    }
    await pending.forget(tx, differing)
    locations, changes = await spellings_of(tx, "location"), []
    for id, person in (await queries.load(tx, differing)).items():
        try:
            reading = await read_texts(tx, id, differing[id], fields)
        except Invalid as error:
            raise _unfit(person.name, error) from None
        await pending.keep(tx, reading.waiting)
        location = reading.given.get("location", person.location)
        filled = attributes.merged(person.attributes, reading.given.get("attributes", {}))
        if "location" in reading.given and location:
            location = locations.staff(location)
        changes.append(
            Change.between(person, replace(person, location=location, attributes=filled))
        )
    await writes.save(tx, caller, [change for change in changes if change.fields])
    await writes.audit_updates(tx, caller, changes)


def _unfit(name: str, error: Invalid) -> Invalid:
    [found] = error.details["errors"]
    field = found["field"]
    setting = field.replace(ATTRIBUTE, "fields.") if field != "location" else "location_from"
    problem = Phrase("the value sent for %(name)s %(problem)s", name=name, problem=found["message"])
    return Invalid.field(setting, problem)
