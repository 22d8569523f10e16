"""Request types, the versions of their chains, and publishing."""

import json
from functools import partial
from typing import Any

from fastapi import APIRouter, Response
from pydantic_core import from_json

from api.console import stories
from api.console.admin import chain_words
from api.console.admin.finders import people_in
from api.console.admin.nesting import flat
from api.console.visits import PersonVisit, Visit
from ntf.approvals import versions
from ntf.approvals.chains import Chain
from ntf.approvals.request_types import RequestTypeInput, put_request_type
from ntf.errors import Invalid
from ntf.paging import Paging
from ntf.values import Key, Model, Name

router = APIRouter(prefix="/admin/chains")

PAGE = "/console/admin/chains"


class NewType(Model):
    key: Key
    label: Name


async def _draw(visit: PersonVisit, name: str, *chains: Chain, **values: Any) -> Response:
    named = [p for chain in chains for p in people_in(flat(chain.model_dump(mode="json")))]
    return await visit.render(
        f"admin/chains/{name}.html",
        people=named + values.pop("people", []),
        describe=partial(chain_words.describe, visit),
        **values,
    )


@router.get("")
async def index(visit: Visit) -> Response:
    page = await visit.call(versions.list_workflows, visit.query(Paging))
    return await visit.render("admin/chains/list.html", page=page)


@router.post("")
async def create_type(visit: Visit) -> Response:
    with visit.form.catching():
        new = visit.form.parse(NewType)
        # Registering a key again would rename the type that has it.
        async with visit.tx() as tx:
            if new.key in await stories.all_types(tx):
                raise Invalid.field("key", visit.gettext("Another type has this key."))
            await put_request_type(tx, visit.caller, new.key, RequestTypeInput(label=new.label))
        return visit.redirect(f"{PAGE}/{new.key}/design")
    return await index(visit)


@router.get("/{key}")
async def show(visit: Visit, key: str) -> Response:
    workflow = await visit.call(versions.get_workflow, key)
    page = await visit.call(versions.list_versions, key, visit.query(Paging, limit=20))
    schema = workflow.context_schema and json.dumps(
        workflow.context_schema, indent=2, ensure_ascii=False
    )
    return await _draw(
        visit,
        "chain",
        workflow.chain,
        people=[version.created_by for version in page.items],
        workflow=workflow,
        page=page,
        details={"label": workflow.label, "context_schema": schema or ""},
    )


@router.post("/{key}")
async def change_type(visit: Visit, key: str) -> Response:
    await visit.call(versions.get_workflow, key)
    with visit.form.catching():
        try:
            schema = from_json(visit.form.get("context_schema") or "null", allow_inf_nan=False)
        except ValueError as error:
            raise Invalid.field("context_schema", str(error)) from None
        given = {"label": visit.form.get("label"), "context_schema": schema}
        await visit.call(put_request_type, key, RequestTypeInput.parse(given))
        return visit.redirect(f"{PAGE}/{key}", visit.gettext("Saved."))
    return await show(visit, key)


@router.post("/{key}/retire")
async def retire(visit: Visit, key: str) -> Response:
    await visit.call(versions.retire_workflow, key)
    return visit.redirect(f"{PAGE}/{key}")


@router.get("/{key}/versions/{number}")
async def show_version(visit: Visit, key: str, number: int, against: int | None = None) -> Response:
    """A draft is compared with the version in force, and any other with the one before it."""
    workflow = await visit.call(versions.get_workflow, key)
    version = await visit.call(versions.get_version, key, number)
    others = (await visit.call(versions.list_versions, key, Paging(limit=200))).items
    if against is None:
        earlier = (v.version for v in others if v.published_at and v.version < number)
        against = next(earlier, 0) if version.published_at else workflow.version
    async with visit.tx() as tx:
        _, base = await versions.chain_of(tx, key, against)
    return await _draw(
        visit,
        "version",
        base,
        version.chain,
        people=[version.created_by],
        workflow=workflow,
        version=version,
        against=against,
        others=[other.version for other in others if other.version != number],
        # A generator, so that it runs once the names are loaded.
        differences=chain_words.differences(visit, base, version.chain),
    )


@router.post("/{key}/versions/{number}/publish")
async def publish(visit: Visit, key: str, number: int) -> Response:
    version = await visit.call(versions.publish, key, number)
    day = version.effective_on and visit.formats.day(version.effective_on)
    note = visit.gettext("Published. It applies to requests filed from %(day)s.", day=day)
    return visit.redirect(f"{PAGE}/{key}", note)


@router.post("/{key}/versions/{number}/delete")
async def delete_draft(visit: Visit, key: str, number: int) -> Response:
    await visit.call(versions.delete_draft, key, number)
    return visit.redirect(f"{PAGE}/{key}", visit.gettext("The draft is deleted."))
