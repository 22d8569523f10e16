"""The chain designer. Its whole state is the form, so nothing is saved until someone says so."""

from typing import Any

from fastapi import APIRouter, Response
from starlette.datastructures import FormData

from api.console.admin.approvals import sentences, testing
from api.console.admin.approvals.drafts import (
    Draft,
    chain_of,
    draft_of,
    read_draft,
    steps_in,
    take_conditions,
)
from api.console.admin.approvals.reshaping import reshape
from api.console.admin.approvals.resolvers import people_in
from api.console.admin.approvals.terms import Terms
from api.console.admin.conditions import findings
from api.console.admin.conditions.editor import Editors, require_finished
from api.console.admin.nesting import flat
from api.console.posting.editing import editing
from api.console.posting.forms import Form
from api.console.visits import PersonVisit, Visit
from ntf import editables
from ntf.access.permissions import Permission
from ntf.approvals.chains import Chain
from ntf.approvals.setup import fit, request_types, versions
from ntf.directory.spelling.known import list_names

router = APIRouter(prefix="/admin/chains/{key}/design")


@router.api_route("", methods=["GET", "POST"])
async def design(visit: Visit, key: str, version: int | None = None) -> Response:
    """Edits `version` if it is a draft. Otherwise it is only where a new draft starts from."""
    visit.caller.require(Permission.WORKFLOW_MANAGE)
    workflow = await visit.call(versions.get_workflow, key)
    async with visit.tx() as tx:
        number, chain = await versions.chain_of(tx, key, version)
    draft_number = number if number in workflow.drafts else None
    terms = await Terms.load(visit, workflow, chain)
    posted, button = visit.request.method == "POST", visit.form.get("_do")
    draft = read_draft(visit.form.data()) if posted else _draft_of(chain, draft_number)
    opened = reshape(draft, button)
    editors = take_conditions(draft, terms)
    words = {editor.written: editor.words for editor in editors.values()}
    visit.labellers["condition"] = lambda source: words.get(source, terms.conditions()).say(source)
    panel = testing.TestPanel(visit, key, testing.fields_to_try(terms, draft))
    if posted:
        await _draw_from(visit, draft)
        await visit.call(visit.files.load, None, visit.form.texts())
        with visit.form.catching():
            if button == "save":
                chain = await _chain(visit, draft, editors)
                return await _save(visit, key, version, draft_number, chain)
            if button == "export":
                return await panel.export(await _chain(visit, draft, editors))
            await _try(panel, button, draft, editors)
        if visit.form.differences:
            draft = read_draft(visit.form.data())
            editors = take_conditions(draft, terms)
    in_conditions = [person for editor in editors.values() for person in editor.people]
    return await visit.render(
        "admin/chains/designer.html",
        known=await visit.call(list_names),
        people=[*people_in(flat(draft)), *in_conditions, *panel.people],
        workflow=workflow,
        number=number,
        editing=draft_number,
        draft=draft,
        numbered=[step for _, step in steps_in(draft)],
        initial=flat(draft),
        opened=opened,
        editors=editors,
        terms=terms,
        panel=panel,
        findings_shown=testing.FINDINGS_SHOWN,
        vocabulary=sentences,
    )


def _draft_of(chain: Chain, draft_number: int | None) -> dict[str, Any]:
    return draft_of(chain) | ({} if draft_number else {"effective_from": None})


async def _draw_from(visit: PersonVisit, draft: Draft) -> None:
    """Steps may have moved, so their fields are drawn again from the draft."""
    posted = (await visit.request.form()).multi_items()
    others = [(name, value) for name, value in posted if not name.startswith("steps.")]
    visit.form = Form(FormData([*others, *flat(draft).items()]))


async def _chain(visit: PersonVisit, draft: Draft, editors: Editors) -> Chain:
    await require_finished(visit, editors)
    return chain_of(draft)


async def _try(panel: testing.TestPanel, button: str, draft: Draft, editors: Editors) -> None:
    visit = panel.visit
    if any(editor.pressed for editor in editors.values()):
        await require_finished(visit, editors)
        return
    if button == "dry-run":
        await panel.dry_run(await _chain(visit, draft, editors))
    if button == "test" or (visit.form.get("requester") and button in ("", "dry-run")):
        await panel.test(await _chain(visit, draft, editors))


async def _save(
    visit: PersonVisit, key: str, start: int | None, draft_number: int | None, chain: Chain
) -> Response:
    """A new draft is checked too: it would undo whatever was published since it was begun."""
    origin = editables.chain(key, start)
    async with editing(visit, origin, lambda now: flat(_draft_of(now, draft_number))) as tx:
        type = await request_types.find(tx, key)
        findings.refuse_chain(visit, await fit.of_chain(tx, type, chain), type.context_schema)
        if draft_number:
            saved = await versions.update_draft(tx, visit.caller, key, draft_number, chain)
        else:
            saved = await versions.create_draft(tx, visit.caller, key, chain)
    note = visit.gettext("Saved as a draft. Nothing changes until you publish it.")
    return visit.redirect(f"/console/admin/chains/{key}/versions/{saved.version}", note)
