"""Departments and projects, each with the person who answers for it."""

from typing import Any, Literal

from fastapi import APIRouter, Response

from api.console.posting.editing import adding, editing
from api.console.visits import PersonVisit, Tone, Visit
from ntf import editables
from ntf.directory import units
from ntf.directory.spelling import known
from ntf.directory.spelling.spellings import Unknown
from ntf.paging import Paging
from ntf.values import Model, Name, Patch

router = APIRouter(prefix="/admin/people/units/{kind}")

Kind = Literal["departments", "projects"]

_KINDS: dict[Kind, tuple[units.Units[Any], type[Patch]]] = {
    "departments": (units.departments, units.DepartmentChange),
    "projects": (units.projects, units.ProjectChange),
}


class Keyed(Model):
    key: Name


def saved_note(visit: PersonVisit, unknown: list[Unknown]) -> tuple[str, Tone]:
    """For a department or a calendar, which may be for a place that nobody is in."""
    if not unknown:
        return visit.gettext("Saved."), "good"
    note = visit.gettext("Saved, but nobody is in “%(name)s”.", name=unknown[0].value)
    if nearest := unknown[0].nearest:
        note += " " + visit.gettext("Did you mean “%(name)s”?", name=nearest)
    return note, "warn"


@router.get("")
async def index(visit: Visit, kind: Kind, key: Name | None = None) -> Response:
    """With `key`, the form beside the list edits that one."""
    store, _ = _KINDS[kind]
    page = await visit.call(store.list, visit.query(Paging))
    async with visit.tx() as tx:
        places = await known.spellings_of(tx, store.place) if store.place else None
    return await visit.render(
        "admin/people/units.html",
        people=[getattr(unit, store.leader) for unit in page.items],
        kind=kind,
        leader=store.leader,
        page=page,
        places=places,
        chosen=await visit.call(store.get, key) if key else None,
    )


@router.post("")
async def save(visit: Visit, kind: Kind, key: Name | None = None) -> Response:
    (store, change), form = _KINDS[kind], visit.form
    with form.catching():
        saved = key or Keyed.parse({"key": form.get("key")}).key
        unit, unknown = editables.unit(store, saved), []
        async with editing(visit, unit) if key else adding(visit, unit, "key") as tx:
            if key and "_delete" in form:
                await store.delete(tx, visit.caller, key)
                return visit.redirect(visit.here(key=None), visit.gettext("Deleted."))
            typed = {name: form.get(name) or None for name in change.model_fields}
            stored = await store.put(tx, visit.caller, saved, change.parse(typed))
            if store.place:
                unknown = await known.unknown_place(tx, store.place, stored.key)
        return visit.redirect(visit.here(key=None), *saved_note(visit, unknown))
    return await index(visit, kind, key)
