"""Declaring the fields that a tenant adds to its people."""

import sqlalchemy as sa

from ntf.access import audit
from ntf.access.differences import difference
from ntf.access.permissions import Caller, Permission
from ntf.approvals.setup.readers import versions_reading
from ntf.db import Tx
from ntf.db.bulk import upsert_all
from ntf.directory import queries, writes
from ntf.directory.fields.attributes import MAX_FIELDS, FieldChange, Fields, PersonField
from ntf.directory.spelling.spellings import folded
from ntf.directory.tables import person_attributes, person_fields
from ntf.errors import Conflict, Invalid, NotFound
from ntf.paging import Page, Paging
from ntf.phrases import Phrase


async def list_fields(tx: Tx, caller: Caller, paging: Paging) -> Page[PersonField]:
    caller.require(Permission.DIRECTORY_WRITE)
    fields = await queries.declared_fields(tx)
    later = [field for key, field in fields.items() if key > (paging.cursor or "")]
    return paging.page(later[: paging.limit + 1], lambda field: field.key)


async def get_field(tx: Tx, caller: Caller, key: str) -> PersonField:
    caller.require(Permission.DIRECTORY_WRITE)
    if field := (await queries.declared_fields(tx)).get(key):
        return field
    raise NotFound(Phrase("There is no person field %(name)r.", name=key), code="unknown_field")


async def count_holders(tx: Tx, caller: Caller) -> dict[str, int]:
    """How many people have a value, by field."""
    caller.require(Permission.DIRECTORY_WRITE)
    field = person_attributes.c.field
    rows = await tx.all(sa.select(field, sa.func.count().label("people")).group_by(field))
    return {row.field: row.people for row in rows}


async def put_field(tx: Tx, caller: Caller, key: str, wanted: FieldChange) -> PersonField:
    await writes.begin_writing(tx, caller)
    fields = await queries.declared_fields(tx)
    before = fields.get(key)
    usual = (
        before.label
        if before and "label" not in wanted.given()
        else key.replace("_", " ").capitalize()
    )
    after = PersonField(key=key, label=(wanted.label or "").strip() or usual, type=wanted.type)
    if after == before:
        return after
    if not before and len(fields) >= MAX_FIELDS:
        message = Phrase("There can be at most %(most)s person fields.", most=MAX_FIELDS)
        raise Conflict(message, code="too_many_fields")
    _require_distinct(after, fields)
    await upsert_all(tx, person_fields, [after])
    if before and before.type != after.type:
        await _require_unused(tx, caller, before)
    was = before.model_dump(exclude={"key"}) if before else None
    details = difference(was, after.model_dump(exclude={"key"}))
    await audit.record(tx, caller, "person_field.saved", key, **details)
    return after


async def delete_field(tx: Tx, caller: Caller, key: str) -> None:
    await writes.begin_writing(tx, caller)
    field = await get_field(tx, caller, key)
    await tx.execute(person_fields.delete().where(person_fields.c.key == key))
    await _require_unused(tx, caller, field)
    await audit.record(tx, caller, "person_field.deleted", key, label=field.label, type=field.type)


def _require_distinct(field: PersonField, fields: Fields) -> None:
    """An import finds a field's column by its key or its label."""

    def names(one: PersonField) -> set[str]:
        return {folded(name.replace("_", " ")) for name in (one.key, one.label)}

    for other in fields.values():
        if other.key != field.key and names(other) & names(field):
            problem = Phrase("could be mistaken for the field %(name)r", name=other.label)
            raise Invalid.field("label", problem, code="duplicate_label")


async def _require_unused(tx: Tx, caller: Caller, field: PersonField) -> None:
    """Call it after writing the field's row, which waits for a chain that is being published."""
    if versions := await versions_reading(tx, field.key):
        message = Phrase(
            "%(name)r cannot be deleted or given another type while version %(number)s of the "
            "chain for %(request_type)s reads it. That lasts until the version is replaced and "
            "its open requests have ended or been moved.",
            name=field.label,
            number=versions[0].version,
            request_type=versions[0].request_type,
        )
        raise Conflict(message, code="field_in_use", versions=[v._asdict() for v in versions])
    if holders := (await count_holders(tx, caller)).get(field.key):
        message = Phrase(
            "%(name)r cannot be deleted or given another type while people have a value in it "
            "(%(count)s). Clear those first: importing a file with that column empty does it.",
            name=field.label,
            count=f"{holders:,}",
        )
        raise Conflict(message, code="field_has_values", people=holders)
