"""Request types, the versions of their chains, and publishing."""

import json
from functools import partial
from typing import Any

from fastapi import APIRouter, Response
from pydantic_core import from_json

from api.console.admin.approvals import sentences
from api.console.admin.approvals.resolvers import people_in
from api.console.admin.nesting import flat
from api.console.editing import editing
from api.console.visits import PersonVisit, Visit
from api.etags import etag_of
from ntf import editables
from ntf.approvals.chains import Chain
from ntf.approvals.setup import raising, request_types, schedule, versions
from ntf.approvals.setup.request_types import RequestType, RequestTypeInput, put_request_type
from ntf.approvals.setup.schedule import IfScheduled, Scheduled
from ntf.approvals.setup.versions import Version
from ntf.db import Tx
from ntf.errors import Conflict, Invalid
from ntf.paging import Paging
from ntf.values import Key, Model, Name

router = APIRouter(prefix="/admin/chains")

PAGE = "/console/admin/chains"


class NewType(Model):
    key: Key
    label: Name


class Publication(Model):
    scheduled: IfScheduled | None = None


async def _draw(visit: PersonVisit, name: str, *chains: Chain, **values: Any) -> Response:
    named = [p for chain in chains for p in people_in(flat(chain.model_dump(mode="json")))]
    return await visit.render(
        f"admin/chains/{name}.html",
        people=named + values.pop("people", []),
        describe=partial(sentences.describe, visit),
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
        try:
            await visit.call(request_types.create_draft_type, new.key, new.label)
        except Conflict:
            raise Invalid.field("key", visit.gettext("Another type has this key.")) from None
        return visit.redirect(f"{PAGE}/{new.key}/design")
    return await index(visit)


def _details(type: RequestType) -> dict[str, Any]:
    schema = type.context_schema and json.dumps(type.context_schema, indent=2, ensure_ascii=False)
    scope = "anyone" if type.raised_by is None else "some" if type.raised_by else "nobody"
    return type.model_dump() | {"context_schema": schema or "", "_scope": scope}


@router.get("/{key}")
async def show(visit: Visit, key: str) -> Response:
    workflow = await visit.call(versions.get_workflow, key)
    page = await visit.call(versions.list_versions, key, visit.query(Paging, limit=20))
    async with visit.tx() as tx:
        roles = await raising.known_roles(tx, workflow)
    return await _draw(
        visit,
        "chain",
        workflow.chain,
        people=[version.created_by for version in page.items],
        workflow=workflow,
        page=page,
        details=_details(workflow),
        roles=[(role, role) for role in roles],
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
        async with editing(visit, editables.request_type(key), _details) as tx:
            await put_request_type(tx, visit.caller, key, RequestTypeInput.parse(given))
        return visit.redirect(f"{PAGE}/{key}", visit.gettext("Saved."))
    return await show(visit, key)


@router.post("/{key}/raised-by")
async def restrict(visit: Visit, key: str) -> Response:
    await visit.call(versions.get_workflow, key)
    with visit.form.catching():
        roles: list[str] | None
        match visit.form.get("_scope"):
            case "anyone":
                roles = None
            case "nobody":
                roles = []
            case _:
                if not (roles := visit.form.data().get("raised_by")):
                    raise Invalid.field("raised_by", visit.gettext("Choose at least one role."))
        async with editing(visit, editables.request_type(key), _details) as tx:
            await put_request_type(
                tx, visit.caller, key, RequestTypeInput.parse({"raised_by": roles})
            )
        return visit.redirect(f"{PAGE}/{key}", visit.gettext("Saved."))
    return await show(visit, key)


@router.post("/{key}/retire")
async def retire(visit: Visit, key: str) -> Response:
    await visit.call(versions.retire_workflow, key)
    return visit.redirect(f"{PAGE}/{key}")


@router.get("/{key}/versions/{number}")
async def show_version(visit: Visit, key: str, number: int, against: int | None = None) -> Response:
    """It is compared with the version in force, and that one with the one that it replaced."""
    workflow = await visit.call(versions.get_workflow, key)
    version = await visit.call(versions.get_version, key, number)
    others = (await visit.call(versions.list_versions, key, Paging(limit=200))).items
    async with visit.tx() as tx:
        if against is None:
            in_force = number == workflow.version
            against = await schedule.replaced_by(tx, key, number) if in_force else workflow.version
        _, base = await versions.chain_of(tx, key, against)
        later = await _scheduled_after(tx, key, version)
    return await _draw(
        visit,
        "version",
        base,
        version.chain,
        people=[version.created_by],
        workflow=workflow,
        version=version,
        reviewed=etag_of(version.chain),
        against=against,
        later=later,
        others=[other.version for other in others if other.version != number],
        # A generator, so that it runs once the names are loaded.
        differences=sentences.differences(visit, base, version.chain),
    )


async def _scheduled_after(tx: Tx, key: str, draft: Version) -> list[Scheduled]:
    """The versions that would replace a draft if it were published now."""
    if draft.published_at:
        return []
    return await schedule.after(tx, key, versions.first_day(tx, draft))


def _changed_since_review(visit: PersonVisit, draft: Version) -> bool:
    return visit.form.get("_reviewed") not in ("", etag_of(draft.chain))


def _review_again(visit: PersonVisit, key: str, number: int) -> Response:
    note = visit.gettext("Nothing was done: the draft changed after you opened it. Check it again.")
    return visit.redirect(f"{PAGE}/{key}/versions/{number}", note, "warn")


@router.post("/{key}/versions/{number}/publish")
async def publish(visit: Visit, key: str, number: int) -> Response:
    with visit.form.catching():
        choice = visit.form.parse(Publication).scheduled
        async with visit.tx() as tx:
            await request_types.lock(tx, key)
            draft = await versions.get_version(tx, visit.caller, key, number)
            if _changed_since_review(visit, draft):
                return _review_again(visit, key, number)
            later = [str(other.version) for other in await _scheduled_after(tx, key, draft)]
            # An answer holds only for the versions that the page asked about.
            if later and (choice is None or later != visit.form.all("_asked_about")):
                ask = visit.gettext("Check what is scheduled, and choose what happens to it.")
                raise Invalid.field("scheduled", ask)
            version = await versions.publish(
                tx, visit.caller, key, number, choice if later else None
            )
        day = version.effective_on and visit.formats.day(version.effective_on)
        note = visit.gettext("Published. It applies to requests filed from %(day)s.", day=day)
        return visit.redirect(f"{PAGE}/{key}", note)
    if visit.form.refusal and "scheduled" not in visit.form.errors:
        raise visit.form.refusal
    return await show_version(visit, key, number)


@router.post("/{key}/versions/{number}/cancel")
async def cancel_version(visit: Visit, key: str, number: int) -> Response:
    await visit.call(versions.cancel_version, key, number)
    note = visit.gettext("Version %(number)s is cancelled.", number=number)
    return visit.redirect(f"{PAGE}/{key}", note)


@router.post("/{key}/versions/{number}/delete")
async def delete_draft(visit: Visit, key: str, number: int) -> Response:
    async with visit.tx() as tx:
        draft = await editables.version(key, number).hold(tx, visit.caller)
        if draft and _changed_since_review(visit, draft):
            return _review_again(visit, key, number)
        await versions.delete_draft(tx, visit.caller, key, number)
    return visit.redirect(f"{PAGE}/{key}", visit.gettext("The draft is deleted."))
