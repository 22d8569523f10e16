"""What a second admin is shown of a proposal: the difference, and what it would do."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fastapi import Response
from pydantic_core import to_json

from api.console.admin.approvals import sentences
from api.console.admin.approvals.differences import Change, differences
from api.console.admin.approvals.drafts import draft_of
from api.console.admin.approvals.terms import Terms
from api.console.admin.audit.sentences import LABELS
from api.console.admin.conditions import findings
from api.console.visits import PersonVisit
from ntf.access.permissions import Permission
from ntf.approvals.chains.proposals import PROPOSAL
from ntf.approvals.models import InstanceView
from ntf.approvals.proposals import reading
from ntf.approvals.proposals.changes import Publish
from ntf.approvals.proposals.reading import Proposal
from ntf.approvals.setup import fit, request_types, versions
from ntf.approvals.setup.request_types import RequestType
from ntf.phrases import Phrase


@dataclass(frozen=True)
class Review:
    proposal: Proposal
    outdated: Phrase | None
    labels: dict[str | None, str]  # By request type.
    chains: dict[int, dict[str, Any]]  # By place among the changes: what a diagram needs.


def sent(visit: PersonVisit, proposal: Proposal) -> Response:
    note = visit.gettext("Proposed. Nothing changes until a second admin approves it.")
    return visit.redirect(f"/console/requests/{proposal.instance_id}", note, "info")


async def waiting(visit: PersonVisit, key: str | None) -> list[Proposal]:
    """The open proposals about a request type; with none, about the settings."""
    async with visit.tx() as tx:
        found = await reading.all_open(tx)
    return [one for one in found if any(change.request_type == key for change in one.changes)]


async def review_of(visit: PersonVisit, instance: InstanceView) -> Review | None:
    """None for any other request, and for a reader who may not see chains."""
    if instance.request_type != PROPOSAL or not visit.caller.can(Permission.INSTANCE_READ):
        return None
    async with visit.tx() as tx:
        proposal = await reading.get_proposal(tx, visit.caller, instance.id)
        outdated = await reading.outdated(tx, proposal) if proposal.is_open else None
        labels = await reading.labels_of(tx, proposal.changes)
    chains = {
        at: await _compared(visit, proposal, change)
        for at, change in enumerate(proposal.changes)
        if isinstance(change, Publish)
    }
    return Review(proposal, outdated, labels, chains)


async def _compared(visit: PersonVisit, proposal: Proposal, change: Publish) -> dict[str, Any]:
    """With the chain that was in force when it was proposed, so the record stays as it was."""
    key = change.request_type
    async with visit.tx() as tx:
        _, base = await versions.chain_of(tx, key, proposal.timetables[key].in_force)
        stored = await request_types.lookup(tx, key) or RequestType.new(key)
        type = stored.after(proposal.type_of(key))
        amiss = await fit.of_chain(tx, type, change.chain) if proposal.is_open else []
    terms = await Terms.load(visit, type, change.chain, base)
    return {
        "terms": terms,
        "draft": draft_of(change.chain),
        "vocabulary": sentences,
        "amiss": findings.in_words(visit, amiss, type.context_schema),
        "differences": list(differences(terms, base, change.chain)),
        "of_type": list(_type_changes(visit, stored, type)) if change.type else [],
    }


def _type_changes(visit: PersonVisit, before: RequestType, after: RequestType) -> Iterator[Change]:
    """As data, since a file can propose what no screen draws."""
    for name, value in after:
        if value != (was := getattr(before, name)):
            old, new = (to_json(one).decode() for one in (was, value))
            yield visit.translate(LABELS.get(name, name)), old, new
