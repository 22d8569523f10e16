"""People and their roles. An id may hold any character, so it travels in the query string."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any
from urllib.parse import urlencode
from zoneinfo import available_timezones

from fastapi import APIRouter, Response

from api.console.admin.directory.fields import declared
from api.console.admin.nesting import flat, listed, part, rows
from api.console.posting.editing import adding, editing
from api.console.posting.forms import Form
from api.console.visits import Visit
from ntf import editables
from ntf.access.permissions import Permission
from ntf.approvals.reading.instances import get_instance
from ntf.directory import auditors, people
from ntf.directory.fields.attributes import PersonField
from ntf.directory.models import Person, PersonChange
from ntf.directory.rules import is_erased
from ntf.directory.spelling import known, respelling
from ntf.erasure.operation import erase
from ntf.errors import Invalid
from ntf.values import Model, PersonId

router = APIRouter(prefix="/admin/people")

PAGE = "/console/admin/people"
ZONES = sorted(available_timezones())


class NewPerson(Model):
    id: PersonId


def _initial(person: Person) -> dict[str, Any]:
    roles = [role.model_dump() for role in person.roles]
    return flat(asdict(person) | {"roles": roles})


def _typed_attributes(form: Form, fields: list[PersonField]) -> Iterator[tuple[str, object]]:
    """Only those that the form had, so that a field declared since is not cleared."""
    for field in fields:
        if (name := f"attributes.{field.key}") in form:
            value: object = form.get(name) or None
            if field.type == "BOOLEAN":
                value = {"true": True, "false": False}.get(form.get(name), value)
            elif field.type == "NUMBER":
                with suppress(ValueError):  # Left as text, it is refused beside its field.
                    value = float(form.get(name))
            yield field.key, value


def _last_role(form: Form) -> int:
    """How many rows hold the roles that were typed, which may be more than are stored."""
    return max((row + 1 for row in range(201) if form.get(f"roles.{row}.role")), default=0)


@router.get("")
async def index(visit: Visit) -> Response:
    page = await visit.call(people.list_people, visit.query(people.PeopleFilter))
    managers = [person.manager_id for person in page.items]
    variants = await visit.call(respelling.find_variants)
    role = await visit.call(auditors.get_role)
    return await visit.render(
        "admin/people/list.html",
        people=[*managers, *role.holders],
        auditors=role,
        page=page,
        known=await visit.call(known.list_names),
        variants=[pair for pairs in variants.values() for pair in pairs.items()],
    )


@router.post("/respell")
async def respell(visit: Visit) -> Response:
    left = await visit.call(respelling.respell)
    if not any(left.values()):
        return visit.redirect(PAGE, visit.gettext("Saved."))
    unfinished = visit.gettext(
        "Your own roles, or an owner's, are still spelled otherwise. Ask another admin or an "
        "owner to do this."
    )
    return visit.redirect(PAGE, unfinished, "warn")


@router.post("/auditors")
async def confirm_auditors(visit: Visit) -> Response:
    await visit.call(auditors.confirm)
    return visit.redirect(PAGE, visit.gettext("Saved."))


@router.get("/person")
async def show(visit: Visit, id: PersonId | None = None) -> Response:
    visit.caller.require(Permission.DIRECTORY_WRITE)
    person = await visit.call(people.get_person, id) if id else None
    in_the_way = visit.form.refusal.details.get("instance_ids", ()) if visit.form.refusal else ()
    async with visit.tx() as tx:
        unfinished = [await get_instance(tx, visit.caller, found) for found in in_the_way]
        unknown = await known.unknown_in_person(tx, person) if person else []
        warnings = await auditors.warnings_about(tx, person) if person else []
    fields, held = await declared(visit), (person and person.attributes) or {}
    naming = [field.key for field in fields if field.type == "PERSON"]
    named = [str(held[key]) for key in naming if key in held]
    named += [visit.form.get(f"attributes.{key}") for key in naming]
    return await visit.render(
        "admin/people/person.html",
        people=[person.manager_id if person else None, *named],
        fields=fields,
        person=person,
        erased=is_erased(person),
        unfinished=unfinished,
        initial=_initial(person) if person else {},
        role_rows=max(len(person.roles) if person else 0, _last_role(visit.form)) + 1,
        zones=ZONES,
        known=await visit.call(known.list_names),
        unknown=unknown,
        warnings=warnings,
    )


@router.post("/person")
async def save(visit: Visit, id: PersonId | None = None) -> Response:
    with visit.form.catching():
        typed = listed(visit.form.data())
        saved = id or NewPerson.parse({"id": typed.pop("id", "")}).id
        roles = [row for row in rows(typed, "roles") if "role" in row]
        emptied = dict.fromkeys(PersonChange.model_fields)
        own = dict(_typed_attributes(visit.form, await declared(visit)))
        typed["attributes"] = part(typed, "attributes") | own
        change = PersonChange.parse(emptied | {"name": ""} | typed | {"roles": roles})
        person, taken = editables.person(saved), visit.gettext("Someone already has this id.")
        saving = editing(visit, person, _initial) if id else adding(visit, person, "id", taken)
        async with saving as tx:
            await people.put_person(tx, visit.caller, saved, change)
        return visit.redirect(f"{PAGE}/person?{urlencode({'id': saved})}", visit.gettext("Saved."))
    return await show(visit, id)


@router.post("/person/erase")
async def erase_leaver(visit: Visit, id: PersonId | None = None) -> Response:
    visit.caller.require(Permission.TENANT_MANAGE)
    with visit.form.catching():
        if not id or visit.form.get("confirmation") != id.strip():
            raise Invalid.field("confirmation", visit.gettext("This is not their id."))
        erased = await visit.call(erase, id)
        done = visit.gettext("Erased. Their decisions stay, under %(id)s.", id=erased.pseudonym)
        return visit.redirect(PAGE, done)
    return await show(visit, id)
