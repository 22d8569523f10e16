"""Request types, the versions of their chains, and publishing."""

from typing import Any

from fastapi import APIRouter, Response

from api.console.admin.approvals import moves, proposals, sentences
from api.console.admin.approvals.differences import differences
from api.console.admin.approvals.drafts import draft_of
from api.console.admin.approvals.terms import Terms
from api.console.admin.conditions import findings
from api.console.visits import PersonVisit, Visit
from api.etags import etag_of
from ntf import editables
from ntf.approvals.chains import Chain
from ntf.approvals.proposals.changes import Cancel, Publish, Retire
from ntf.approvals.proposals.gate import make_or_propose, propose_if_needed
from ntf.approvals.setup import fit, request_types, schedule, versions
from ntf.approvals.setup.schedule import IfScheduled, Scheduled
from ntf.approvals.setup.versions import Version, Workflow
from ntf.db import Tx
from ntf.errors import Invalid
from ntf.paging import Paging
from ntf.values import Model

router = APIRouter(prefix="/admin/chains")

PAGE = "/console/admin/chains"


class Publication(Model):
    scheduled: IfScheduled | None = None


async def _draw(
    visit: PersonVisit,
    name: str,
    workflow: Workflow,
    chain: Chain,
    base: Chain | None = None,
    **values: Any,
) -> Response:
    """A page that shows `chain`, with what is amiss in it, and how it differs from `base`."""
    terms = await Terms.load(visit, workflow, chain, base or chain)
    async with visit.tx() as tx:
        found = await fit.of_chain(tx, workflow, chain)
    return await visit.render(
        f"admin/chains/{name}.html",
        workflow=workflow,
        proposals=await proposals.waiting(visit, workflow.key),
        draft=draft_of(chain),
        terms=terms,
        vocabulary=sentences,
        amiss=findings.in_words(visit, found, workflow.context_schema),
        differences=list(differences(terms, base, chain)) if base else [],
        **values,
    )


@router.get("")
async def index(visit: Visit) -> Response:
    page = await visit.call(versions.list_workflows, visit.query(Paging))
    conditional = (one for one in page.items if any(step.condition for step in one.chain.flat))
    terms = {one.key: await Terms.load(visit, one, one.chain) for one in conditional}
    return await visit.render("admin/chains/list.html", page=page, terms=terms)


@router.get("/{key}")
async def show(visit: Visit, key: str) -> Response:
    workflow = await visit.call(versions.get_workflow, key)
    page = await visit.call(versions.list_versions, key, visit.query(Paging, limit=20))
    return await _draw(
        visit,
        "chain",
        workflow,
        workflow.chain,
        people=[version.created_by for version in page.items],
        page=page,
        elsewhere=await moves.count_offered(visit, key, workflow.version),
    )


@router.post("/{key}/retire")
async def retire(visit: Visit, key: str) -> Response:
    if proposal := await visit.call(make_or_propose, Retire.parse({"request_type": key})):
        return proposals.sent(visit, proposal)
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
        workflow,
        version.chain,
        base,
        people=[version.created_by],
        version=version,
        reviewed=etag_of(version.chain),
        against=against,
        later=later,
        elsewhere=await moves.count_offered(visit, key, number),
        others=[other.version for other in others if other.version != number],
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
            if not draft.published_at:
                # The form or the directory may have changed since the draft was saved.
                type = await request_types.find(tx, key)
                found = await fit.of_chain(tx, type, draft)
                findings.refuse_chain(visit, found, type.context_schema)
            later = [str(other.version) for other in await _scheduled_after(tx, key, draft)]
            # An answer holds only for the versions that the page asked about.
            if later and (choice is None or later != visit.form.all("_asked_about")):
                ask = visit.gettext("Check what is scheduled, and choose what happens to it.")
                raise Invalid.field("scheduled", ask)
            choice = choice if later else None
            change = await Publish.of_version(tx, visit.caller, key, number, choice)
            if proposal := await propose_if_needed(tx, visit.caller, change):
                return proposals.sent(visit, proposal)
            version = await versions.publish(tx, visit.caller, key, number, choice)
        day = version.effective_on and visit.formats.day(version.effective_on)
        note = visit.gettext("Published. It applies to requests filed from %(day)s.", day=day)
        return visit.redirect(f"{PAGE}/{key}", note)
    if visit.form.refusal and visit.form.refusal.code == "misfit":
        note = visit.gettext("Not published. Edit the draft, and mend what is listed below.")
        return visit.redirect(f"{PAGE}/{key}/versions/{number}", note, "bad")
    if visit.form.refusal and "scheduled" not in visit.form.errors:
        raise visit.form.refusal
    return await show_version(visit, key, number)


@router.post("/{key}/versions/{number}/cancel")
async def cancel_version(visit: Visit, key: str, number: int) -> Response:
    change = Cancel.parse({"request_type": key, "version": number})
    if proposal := await visit.call(make_or_propose, change):
        return proposals.sent(visit, proposal)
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
