"""The ways that a seat fills itself."""

from dataclasses import dataclass

from ntf.approvals.commands import Source
from ntf.approvals.rules.change import Change
from ntf.approvals.rules.routing import limits
from ntf.approvals.rules.state import ApprovedLine, OpenStep, Part, Seat
from ntf.phrases import Phrase

FILED_ON_BEHALF = Phrase("Filed on behalf (FULL)")


@dataclass(frozen=True)
class Verdict:
    """Who decided, and how. A timeout has no actor."""

    actor: str | None = None
    acting_for: str | None = None
    via: tuple[str, ...] = ()
    comment: str | None = None
    auto: bool = False
    reason: str | None = None
    source: Source | None = None
    lines: list[ApprovedLine] | None = None  # that they cut
    approved_revision: int | None = None  # of an approval that is kept


def verdict_for(change: Change, at: OpenStep, seat: Seat) -> Verdict | None:
    """An earlier approval, a carry-over, or cover by who filed the request."""
    instance, step = change.instance, change.step(at)
    if seat.by_hand:  # A person whom an admin chose is always asked.
        return None
    if seat.waiting_for:
        return None
    if kept := _kept(change, at, seat):
        return kept
    if step.never_auto or seat.questioned:
        return None
    # A kept approval was of another context, which this step may not accept.
    # An added approver answered one colleague, and may not have judged the whole.
    if step.same_approver == "CARRY_OVER" and any(
        given.actor == seat.owner and given.step != at.step and not (given.kept or given.added)
        for given in instance.approvals
    ):
        return Verdict(seat.owner, auto=True, reason=Phrase("Carried over from an earlier step"))
    if not seat.tasks and _covered(change, at):
        via = change.who_can_act(at, seat.owner).get(instance.initiator)
        if via is not None:
            acting_for = None if seat.owner == instance.initiator else seat.owner
            reason = Phrase("Filed on behalf by someone who could approve it")
            return Verdict(instance.initiator, acting_for, via, auto=True, reason=reason)
    return None


def wholly_covered(change: Change, part: Part) -> bool:
    """Whether filing on behalf approves the step with no seat."""
    return (
        change.chain.on_behalf_mode == "FULL"
        and _covered(change, part)
        and not change.in_question(part)
        and limits.covers(change.facts, change.instance.initiator, change.step(part), part)
    )


def _kept(change: Change, at: OpenStep, seat: Seat) -> Verdict | None:
    instance, wanted = change.instance, (change.step(at).id, at.group_key, seat.owner)
    for earlier in instance.earlier_approvals:
        if (earlier.step_id, earlier.group_key, earlier.acting_for or earlier.actor) != wanted:
            continue
        if change.objection(at, earlier.actor, seat, authority=seat.owner):
            return None
        reason = (
            Phrase("Approved before the request was moved to this version")
            if earlier.revision == instance.revision
            else Phrase(
                "Approved in revision %(revision)s; the changes since do not matter to this step",
                revision=earlier.revision,
            )
        )
        said = (earlier.actor, earlier.acting_for, earlier.via)
        return Verdict(*said, auto=True, reason=reason, approved_revision=earlier.revision)
    return None


def _covered(change: Change, part: Part) -> bool:
    instance = change.instance
    return (
        change.chain.on_behalf_mode != "NONE"
        and instance.requester != instance.initiator == instance.submitted_by
        and change.facts.active(instance.initiator)
        and not change.step(part).never_auto
    )
