"""The chain designer. Its whole state is the form, so nothing is saved until someone says so."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Response
from pydantic_core import from_json
from starlette.datastructures import FormData

from api.console import request_details
from api.console.admin.approvals import dry_runs, sentences
from api.console.admin.approvals.drafts import read_draft, reshape
from api.console.admin.approvals.resolvers import people_in
from api.console.admin.nesting import flat
from api.console.context_fields import Field, fields_of, read_context
from api.console.editing import editing
from api.console.forms import Form
from api.console.visits import PersonVisit, Visit
from ntf import editables
from ntf.access.permissions import Permission
from ntf.approvals.chains import Chain
from ntf.approvals.setup import previews, versions
from ntf.directory.known import list_names
from ntf.errors import Invalid

router = APIRouter(prefix="/admin/chains/{key}/design")

_FINDINGS_SHOWN = 25


@router.api_route("", methods=["GET", "POST"])
async def design(visit: Visit, key: str, version: int | None = None) -> Response:
    """Edits `version` if it is a draft. Otherwise it is only where a new draft starts from."""
    visit.caller.require(Permission.WORKFLOW_MANAGE)
    workflow = await visit.call(versions.get_workflow, key)
    async with visit.tx() as tx:
        number, chain = await versions.chain_of(tx, key, version)
        fields = fields_of(await request_details.schema_of(tx, workflow))
    draft_number = number if number in workflow.drafts else None
    draft = _draft_of(chain, draft_number)
    form, shown = visit.form, _Results()
    opened = None
    if visit.request.method == "POST":
        draft, button = read_draft(form.data()), form.get("_do")
        opened = reshape(draft, button)
        # Steps may have moved, so their fields are drawn again from the draft.
        posted = (await visit.request.form()).multi_items()
        others = [(name, value) for name, value in posted if not name.startswith("steps.")]
        form = visit.form = Form(FormData([*others, *flat(draft).items()]))
        with form.catching():
            if button == "save":
                return await _save(visit, key, version, draft_number, Chain.parse(draft))
            if button == "export":
                outcome = await _dry_run(visit, key, Chain.parse(draft), fields)
                return await dry_runs.download(visit, key, outcome)
            if button == "dry-run":
                await shown.dry_run(visit, key, Chain.parse(draft), fields)
            if button == "test" or (form.get("requester") and button in ("", "dry-run")):
                await shown.test(visit, key, Chain.parse(draft), fields)
        if form.differences:
            draft = read_draft(form.data())
    return await visit.render(
        "admin/chains/designer.html",
        known=await visit.call(list_names),
        people=[*people_in(flat(draft)), *shown.people],
        workflow=workflow,
        number=number,
        editing=draft_number,
        draft=draft,
        initial=flat(draft),
        opened=opened,
        fields=fields,
        route=shown.route,
        outcome=shown.outcome,
        findings_shown=_FINDINGS_SHOWN,
        describe=partial(sentences.describe, visit),
        vocabulary=sentences,
    )


def _draft_of(chain: Chain, draft_number: int | None) -> dict[str, Any]:
    return chain.model_dump(mode="json", exclude=set() if draft_number else {"effective_from"})


async def _save(
    visit: PersonVisit, key: str, start: int | None, draft_number: int | None, chain: Chain
) -> Response:
    """A new draft is checked too: it would undo whatever was published since it was begun."""
    origin = editables.chain(key, start)
    async with editing(visit, origin, lambda now: flat(_draft_of(now, draft_number))) as tx:
        if draft_number:
            saved = await versions.update_draft(tx, visit.caller, key, draft_number, chain)
        else:
            saved = await versions.create_draft(tx, visit.caller, key, chain)
    note = visit.gettext("Saved as a draft. Nothing changes until you publish it.")
    return visit.redirect(f"/console/admin/chains/{key}/versions/{saved.version}", note)


class _Results:
    """What trying the unsaved chain found, and the people whom that names."""

    def __init__(self) -> None:
        self.route: previews.Preview | None = None
        self.outcome: previews.DryRun | None = None
        self.people: list[str] = []

    async def test(self, visit: PersonVisit, key: str, chain: Chain, fields: list[Field]) -> None:
        if not visit.form.get("requester"):
            raise Invalid.field("requester", visit.gettext("Choose an employee."))
        parties = {name: visit.form.get(name) or None for name in ("requester", "initiator")}
        given = parties | {"chain": chain, "context": _context(visit, fields)}
        self.route = await visit.call(
            previews.preview_route, key, previews.PreviewInput.parse(given)
        )
        for step in self.route.steps:
            self.people += [*step.approvers, *step.automatic, *step.left_out]

    async def dry_run(
        self, visit: PersonVisit, key: str, chain: Chain, fields: list[Field]
    ) -> None:
        self.outcome = await _dry_run(visit, key, chain, fields)
        self.people += dry_runs.people_named(self.outcome, _FINDINGS_SHOWN)


async def _dry_run(
    visit: PersonVisit, key: str, chain: Chain, fields: list[Field]
) -> previews.DryRun:
    given = previews.DryRunInput.parse({"chain": chain, "context": _context(visit, fields)})
    return await visit.call(previews.dry_run, key, given)


def _context(visit: PersonVisit, fields: list[Field]) -> dict[str, Any]:
    """The schema's fields, and any more that a condition reads."""
    try:
        more = from_json(visit.form.get("more") or "{}", allow_inf_nan=False)
    except ValueError:
        more = None
    if not isinstance(more, dict):
        raise Invalid.field("more", visit.gettext("This is not a JSON object."))
    return more | read_context(visit, fields, {})
