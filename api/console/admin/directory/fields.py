"""The fields that a tenant adds to its people."""

from fastapi import APIRouter, Response

from api.console.language import N_
from api.console.posting.editing import adding, editing
from api.console.visits import PersonVisit, Visit
from ntf import editables
from ntf.directory.fields import person_fields
from ntf.directory.fields.attributes import MAX_FIELDS, FieldChange, FieldKey, PersonField
from ntf.errors import Invalid
from ntf.forms.keys import key_from
from ntf.mistakes import REQUIRED
from ntf.paging import Paging
from ntf.values import Model

router = APIRouter(prefix="/admin/people/fields")

TYPES = {
    "TEXT": N_("Text"),
    "NUMBER": N_("Number"),
    "BOOLEAN": N_("Yes or no"),
    "DATE": N_("Date"),
    "PERSON": N_("Person"),
}


class Keyed(Model):
    key: FieldKey


async def declared(visit: PersonVisit) -> list[PersonField]:
    return (await visit.call(person_fields.list_fields, Paging(limit=MAX_FIELDS))).items


@router.get("")
async def index(visit: Visit, key: FieldKey | None = None) -> Response:
    """With `key`, the form beside the list edits that one."""
    return await visit.render(
        "admin/people/fields.html",
        fields=await declared(visit),
        holders=await visit.call(person_fields.count_holders),
        types={type: visit.translate(label) for type, label in TYPES.items()},
        chosen=await visit.call(person_fields.get_field, key) if key else None,
    )


@router.post("")
async def save(visit: Visit, key: FieldKey | None = None) -> Response:
    form = visit.form
    with form.catching():
        if key and "_delete" in form:
            async with editing(visit, editables.person_field(key)) as tx:
                await person_fields.delete_field(tx, visit.caller, key)
            return visit.redirect(visit.here(key=None), visit.gettext("Deleted."))
        if not (label := form.get("label")):
            raise Invalid.field("label", REQUIRED)
        change = FieldChange.parse({"label": label, "type": form.get("type")})
        saved = key or Keyed.parse({"key": form.as_key("key") or await _key_for(visit, label)}).key
        field = editables.person_field(saved)
        async with editing(visit, field) if key else adding(visit, field, "key") as tx:
            await person_fields.put_field(tx, visit.caller, saved, change)
        return visit.redirect(visit.here(key=None), visit.gettext("Saved."))
    return await index(visit, key)


async def _key_for(visit: PersonVisit, label: str) -> str:
    return key_from(label, [field.key for field in await declared(visit)], "field")
