"""Raising and editing a self-service request, on a form drawn from its type's schema."""

import secrets
from collections.abc import Mapping
from typing import Any
from uuid import UUID

from fastapi import APIRouter, Response

from api.console import lines, request_details
from api.console.context_fields import (
    Field,
    default_values,
    fields_of,
    read_context,
    read_submitted,
    typed_values,
    with_note,
)
from api.console.posting.editing import require_unchanged
from api.console.visits import PersonVisit, Visit
from api.console.wording.step_subjects import StepSubjects
from ntf import editables
from ntf.approvals.commands import Start
from ntf.approvals.models import InstanceView
from ntf.approvals.reading.instances import get_instance
from ntf.approvals.reading.stages import is_linear, stages_of
from ntf.approvals.rules.state import Group
from ntf.approvals.setup import raising, request_types, versions
from ntf.approvals.setup.previews import PreviewInput, preview_route
from ntf.approvals.setup.request_types import RequestType, TypeStatus
from ntf.errors import Forbidden, Invalid

router = APIRouter(prefix="/requests")


async def _load(
    visit: PersonVisit, key: str, *contexts: Mapping[str, Any]
) -> tuple[RequestType, list[Field]]:
    async with visit.tx() as tx:
        await raising.check_may_revise(tx, visit.caller, key)
        type = await request_types.find(tx, key)
        schema = await request_details.schema_of(tx, type)
    return type, with_note(fields_of(schema, *contexts), schema, visit.gettext("Note"))


async def _load_live(visit: PersonVisit, key: str) -> tuple[RequestType, list[Field]]:
    type, fields = await _load(visit, key)
    if type.status is not TypeStatus.LIVE:
        raise Forbidden(visit.gettext("This type of request cannot be raised here now."))
    return type, fields


def _new_subject() -> str:
    return secrets.token_hex(5).upper()


def _requester(visit: PersonVisit) -> str:
    return visit.form.get("requester") or visit.me.id


@router.get("/new")
async def choose_type(visit: Visit) -> Response:
    async with visit.tx() as tx:
        types = await request_types.all_types(tx)
    types = [type for type in types if raising.is_offered(visit.caller, type)]
    return await visit.render("requests/types.html", types=types)


@router.get("/new/{key}")
async def new(visit: Visit, key: str) -> Response:
    type, fields = await _load_live(visit, key)
    steps, obstacle = [], None
    async with visit.tx() as tx:
        await visit.files.load(tx, visit.caller, None, visit.form.texts())
        _, chain = await versions.chain_of(tx, key)
        subjects = await StepSubjects.read(visit, tx, type.context_schema or {}, type.lines, chain)
    try:
        asked = {"context": read_context(visit, fields, {}), "requester": _requester(visit)}
        given = PreviewInput.parse(asked | {"initiator": visit.me.id})
        steps = (await visit.call(preview_route, key, given)).steps
    except (Invalid, Forbidden) as error:
        obstacle = None if error.code == "incomplete" else error.message
    parts = request_details.with_groups(steps)
    request_details.reveal(visit.caller, parts)
    named = subjects.word_reasons(chain, (part.reason for part in parts))
    named += [person for step in steps for person in (*step.approvers, *step.automatic)]
    initial = default_values(fields, visit.formats.zone)

    def group_name(step_id: str, group: Group) -> str:
        return lines.group_name(visit, fields, type.lines, lines.per_of(chain, step_id), group)

    return await visit.render(
        "requests/new.html",
        people=named,
        type=type,
        fields=fields,
        # The subject is chosen with the form, so posting it twice makes one request.
        initial=initial | {"_subject": _new_subject()},
        steps=steps,
        stages=stages_of(chain, steps) if steps and not is_linear(chain) else [],
        in_turn={step.id for step in chain.flat if step.limited},
        group_name=group_name,
        obstacle=obstacle,
    )


@router.post("/new/{key}")
async def submit(visit: Visit, key: str) -> Response:
    form = visit.form
    if "_preview" in form:
        return await new(visit, key)
    with form.catching():
        _, fields = await _load_live(visit, key)
        start = {
            "request_type": key,
            "subject": form.get("_subject"),
            "requester": _requester(visit),
            "title": form.get("title") or None,
            "context": await read_submitted(visit, fields, {}),
        }
        instance, _ = await visit.actions.start(Start.parse(start))
        submitted = visit.gettext("Your request is submitted.")
        return visit.redirect(f"/console/requests/{instance.id}", submitted)
    if form.refusal and form.refusal.code == "subject_taken":
        form.replace({"_subject": _new_subject()})
    return await new(visit, key)


@router.api_route("/{id}/edit", methods=["GET", "POST"])
async def edit(visit: Visit, id: UUID) -> Response:
    instance = await visit.call(get_instance, id)
    if instance.closed_at and visit.request.method == "GET":
        closed = visit.gettext("This request is closed, so it can no longer be edited.")
        return visit.redirect(f"/console/requests/{id}", closed, "info")
    _, fields = await _load(visit, instance.request_type, instance.context)

    def initial(stored: InstanceView) -> dict[str, Any]:
        typed = typed_values(fields, stored.context, visit.formats.zone)
        # A newer revision may differ only in fields that the form did not have.
        return typed | {"title": stored.title, "_revision": stored.revision}

    if visit.request.method == "POST":
        with visit.form.catching():
            await visit.actions.move(
                id,
                "resubmit" if visit.form.get("_move") == "resubmit" else "edit",
                context=await read_submitted(visit, fields, instance.context),
                title=visit.form.get("title") if "title" in visit.form else None,
                comment=visit.form.get("comment") or None,
                precondition=lambda tx, _: require_unchanged(
                    visit, tx, editables.instance(id), initial
                ),
            )
            again = visit.gettext("Your request is submitted again.")
            return visit.redirect(f"/console/requests/{id}", again)
    await visit.call(visit.files.load, id, visit.form.texts())
    return await visit.render(
        "requests/edit.html",
        people=[entry.actor for entry in instance.timeline],
        instance=instance,
        fields=fields,
        initial=initial(instance),
    )
