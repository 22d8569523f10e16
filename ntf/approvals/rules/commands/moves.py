"""Moving an open request to another version of its chain."""

from copy import deepcopy
from dataclasses import replace

from ntf.approvals.chains import Chain
from ntf.approvals.rules import steps
from ntf.approvals.rules.change import Change
from ntf.approvals.rules.commands import keeping
from ntf.approvals.rules.commands.repairs import check_admin
from ntf.approvals.rules.commands.requests import check_open
from ntf.approvals.rules.routing.expressions import Filing
from ntf.approvals.rules.routing.plans import plan
from ntf.approvals.rules.state import Approval, Entry, Kind
from ntf.errors import Conflict
from ntf.phrases import Phrase
from ntf_client.payloads import Status


def filing_on(change: Change, chain: Chain) -> Filing:
    """A request that was raised before its type had lines gains them only if it needs them."""
    instance, type = change.instance, change.registration
    needed = any(step.per or step.can_adjust for step in chain.flat)
    lines = instance.lines or (type.lines if needed else None)
    return replace(type.filing(instance.requester, instance.context, chain), lines=lines)


def move(
    before: Change, version: int, chain: Chain, actor: str | None, by: str, comment: str
) -> Change:
    """Works on a copy, since only routing it shows whether the move must be refused."""
    old = before.instance
    check_admin(before, actor)
    check_open(before)
    if old.version == version:
        raise Conflict(Phrase("The request is on this version already."), code="same_version")
    chain.check_conditions(before.registration.context_schema)
    made = plan(chain, filing_on(before, chain), before.facts)

    instance = deepcopy(replace(old, context={}))
    instance.context, instance.version = old.context, version
    # No earlier release knows that steps may be renumbered, or that approvals may wait.
    instance.extended = True
    change = replace(
        before, instance=instance, chain=chain, entries=[], events=[], changed_tasks={}
    )
    change.past = [_with_step_id(entry, before.chain) for entry in before.past]
    change.former_seats = {
        (before.step(at).id, at.group_key): at.open_seats + at.added for at in instance.open_steps
    }
    instance.open_steps = []
    made.adopt(instance, chain)
    reason = Phrase("From version %(old)s to version %(new)s", old=old.version, new=version)
    change.record(Kind.MOVED, actor=by, comment=comment, reason=reason)
    if old.status is Status.SENT_BACK:
        instance.approved_lines = None
    else:
        instance.approved_lines = old.approved_lines or made.lines  # Cuts stay.
        instance.approvals = _added_approvals(before, chain)
        _route_anew(change, by)
    change.emit("ntf.instance.moved", actor=by, former_version=old.version, version=version)
    return change


def _with_step_id(entry: Entry, chain: Chain) -> Entry:
    """The first release stored only the step's number."""
    if entry.step_id or not entry.step:
        return entry
    return replace(entry, step_id=chain.step(entry.step).id)


def _added_approvals(before: Change, chain: Chain) -> list[Approval]:
    """No resolver finds their givers again, but DIFFERENT_PERSON must still know of them."""
    numbers = {step.id: number for number, step in enumerate(chain.flat, 1)}
    return [
        replace(given, step=number)
        for given in before.instance.approvals
        if given.added and (number := numbers.get(before.chain.step(given.step).id))
    ]


def _route_anew(change: Change, by: str) -> None:
    instance = change.instance
    instance.status = Status.RUNNING
    instance.earlier_approvals = keeping.earlier_approvals(
        change.chain, change.past, instance.initiator, instance.revision, instance.context
    )
    steps.advance(change)
    if not instance.open_steps:
        message = Phrase("This version would leave nobody to ask, and a move never approves.")
        raise Conflict(message, code="would_approve")
    for seats in change.former_seats.values():
        for seat in seats:
            if seat.added == "AFTER" and not seat.filled:
                message = Phrase(
                    "It waits for an added approver, whom this version would not ask now."
                )
                raise Conflict(message, code="added_approver_waiting")
            change.close_seat(seat, Phrase("moved to another version"), by)
    if change.changed_questions:
        steps.reroute(change)  # A clock may have waited for one that went with its seat.
