"""The form builder. Its whole state is the form, so nothing is saved until someone says so."""

import json
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field
from pydantic_core import from_json
from starlette.datastructures import FormData

from api.console import request_details
from api.console.admin.approvals import chains
from api.console.admin.approvals.chains import PAGE
from api.console.admin.nesting import flat, listed
from api.console.admin.types.saving import load, save_schema, saved
from api.console.context_fields import default_values, fields_of, with_note
from api.console.posting.editing import editing
from api.console.posting.forms import Form
from api.console.posting.merging import Difference
from api.console.visits import PersonVisit, Visit
from ntf import editables
from ntf.access.permissions import Permission
from ntf.approvals.setup import request_types
from ntf.approvals.setup.request_types import RequestType
from ntf.errors import Conflict, Invalid
from ntf.forms import KINDS, key_from, read_form, write_form
from ntf.forms.rows import Problems, Row, fields_from, offered_kinds, rows_of, without_blanks
from ntf.schemas.keywords import unknown_keywords
from ntf.values import Key, Model, Name, Text

router = APIRouter(prefix="/admin/chains")


class NewType(Model):
    key: Key | None = None
    label: Name


class Draft(BaseModel):
    label: Text = ""
    description: Text = ""
    fields: list[Row] = Field(default_factory=list)

    @classmethod
    def of(cls, type: RequestType) -> "Draft":
        description = " ".join((type.context_schema or {}).get("description", "").split())
        rows = rows_of(read_form(type.context_schema))
        return cls(label=type.label, description=description, fields=rows)

    @property
    def controls(self) -> dict[str, str]:
        return flat(self.model_dump())

    def written_over(self, type: RequestType) -> tuple[dict[str, Any] | None, Problems]:
        """The type's schema with every row that is complete, and what is wrong with the others."""
        stored = Draft.of(type)
        if (self.fields, self.description) == (stored.fields, stored.description):
            return type.context_schema, {}
        fields, problems = fields_from(self.fields, read_form(type.context_schema))
        schema = write_form(type.context_schema, fields)
        if self.description != stored.description:
            schema["description"] = self.description
        return schema, problems


@router.post("")
async def create(visit: Visit) -> Response:
    """A draft, which leads on to its fields."""
    visit.caller.require(Permission.REQUEST_TYPE_MANAGE)
    with visit.form.catching():
        new = visit.form.parse(NewType)
        async with visit.tx() as tx:
            types = await request_types.all_types(tx)
            if new.label.casefold() in [type.label.casefold() for type in types]:
                raise Invalid.field("label", visit.gettext("Another type has this name."))
            key = new.key or key_from(new.label, [type.key for type in types], "type")
            try:
                await request_types.create_draft_type(tx, visit.caller, key, new.label)
            except Conflict:
                raise Invalid.field("key", visit.gettext("Another type has this key.")) from None
        return visit.redirect(f"{PAGE}/{key}/form")
    return await chains.index(visit)


@router.get("/{key}/form")
async def show(visit: Visit, key: str) -> Response:
    type = await load(visit, key)
    return await _draw(visit, type, Draft.of(type))


@router.post("/{key}/form")
async def build(visit: Visit, key: str) -> Response:
    type, draft = await load(visit, key), _read(visit, _in_page_order(visit.form.data()))
    # Rows may have moved, and errors name them by their place.
    posted = (await visit.request.form()).multi_items()
    own = [(name, value) for name, value in posted if name.startswith("_")]
    form = visit.form = Form(FormData([*own, *draft.controls.items()]))
    if "_live" not in form:
        with form.catching():
            return await _save(visit, key, draft)
    if form.differences:
        form.differences = list(filter(_is_visible, form.differences))
        draft = _read(visit, listed(form.data()))
    return await _draw(visit, type, draft)


@router.post("/{key}")
async def replace_schema(visit: Visit, key: str) -> Response:
    """For programmers: what the builder does not offer can be written by hand."""
    await load(visit, key)
    with visit.form.catching():
        try:
            schema = from_json(visit.form.get("context_schema") or "null", allow_inf_nan=False)
        except ValueError:
            raise Invalid.field(
                "context_schema", visit.gettext("This is not valid JSON.")
            ) from None
        if isinstance(schema, dict) and (unknown := unknown_keywords(schema)):
            idle = visit.gettext(
                "“%(name)s” would do nothing here. Add it as a field instead.", name=unknown[0][:60]
            )
            raise Invalid.field("context_schema", idle)
        async with editing(visit, editables.request_type(key), _as_text) as tx:
            type = await request_types.find(tx, key)
            label = visit.form.get("label") or type.label
            warning = await save_schema(visit, tx, type, label, schema)
        return saved(visit, f"{PAGE}/{key}/form", warning)
    return await show(visit, key)


def _is_visible(found: Difference) -> bool:
    """Keys are not shown, and an empty box of a row that came or went is no news."""
    unticked = found.name.endswith((".total", ".required")) and "true" not in (found.was, found.now)
    return not (unticked or found.name.endswith((".key", ".value")))


def _as_text(type: RequestType) -> dict[str, str]:
    schema = type.context_schema and json.dumps(type.context_schema, indent=2, ensure_ascii=False)
    return {"context_schema": schema or ""}


def _in_page_order(posted: Any) -> Any:
    if not isinstance(posted, dict):
        return posted
    within = {key: _in_page_order(value) for key, value in posted.items()}
    return list(within.values()) if within and all(map(str.isdecimal, within)) else within


def _read(visit: PersonVisit, posted: Any) -> Draft:
    draft = visit.form.parse(Draft, **posted)
    return draft.model_copy(update={"fields": without_blanks(draft.fields)})


async def _save(visit: PersonVisit, key: str, draft: Draft) -> Response:
    async with editing(visit, editables.request_type(key), lambda t: Draft.of(t).controls) as tx:
        type = await request_types.find(tx, key)
        schema, problems = draft.written_over(type)
        if problems:
            errors = [{"field": name, "message": why} for name, why in problems.items()]
            raise Invalid(visit.gettext("Check the marked fields and try again."), errors=errors)
        warning = await save_schema(visit, tx, type, draft.label, schema)
    return saved(visit, f"{PAGE}/{key}/{'rules' if type.status == 'DRAFT' else 'form'}", warning)


async def _draw(visit: PersonVisit, type: RequestType, draft: Draft) -> Response:
    previewed = type.model_copy(update={"context_schema": draft.written_over(type)[0]})
    async with visit.tx() as tx:
        schema = await request_details.schema_of(tx, previewed)
    fields = with_note(fields_of(schema), schema, visit.gettext("Note"))
    return await visit.render(
        "admin/types/builder.html",
        workflow=type,
        draft=draft,
        initial=Draft.of(type).controls,
        as_text=_as_text(type),
        fields=fields,
        defaults=default_values(fields, visit.formats.zone),
        kinds=KINDS,
        offered_kinds=offered_kinds,
    )
