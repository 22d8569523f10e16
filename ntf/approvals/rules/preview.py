"""Where a request would go, step by step. The rules run on an instance that is never saved."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from ntf.approvals.chains import Chain
from ntf.approvals.rules import seats, steps
from ntf.approvals.rules.change import Change, Registration
from ntf.approvals.rules.facts import Facts
from ntf.approvals.rules.routing import applicable_steps
from ntf.approvals.rules.state import Instance, Seat
from ntf.phrases import Phrase

# A preview opens no task, so it needs no id, clock or handler.
_NO_ID = UUID(int=0)
_NO_TIME = datetime.min.replace(tzinfo=UTC)
_NO_MODULE = Registration("")


@dataclass
class StepPreview:
    step: int
    name: str
    mode: str
    applies: bool
    reason: str
    approvers: list[str] = field(default_factory=list)
    # Those whose approval would be automatic: carried over, or covered by filing on behalf.
    automatic: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    fallback: bool = False
    blocked: bool = False


class Previewer:
    """One chain and context, to be tried for any number of requesters."""

    def __init__(
        self, request_type: str, chain: Chain, context: dict[str, Any], facts: Facts
    ) -> None:
        self._request_type = request_type
        self._chain = chain
        self._context = context
        self._facts = facts
        self._applicable = applicable_steps(chain, context, facts)

    def preview(self, requester: str, initiator: str) -> list[StepPreview]:
        instance = Instance(_NO_ID, self._request_type, "", requester, initiator, 0, _NO_TIME)
        instance.context, instance.submitted_by = self._context, initiator
        instance.applicable_steps = self._applicable
        return list(steps_ahead(instance, self._chain, self._facts))


def steps_ahead(instance: Instance, chain: Chain, facts: Facts) -> Iterator[StepPreview]:
    """The steps after the open one. This moves `instance` through them, so never save it."""
    change = Change(instance, chain, _NO_MODULE, facts, _NO_TIME)
    for number in range((instance.step or 0) + 1, len(chain.steps) + 1):
        instance.approved_by += _certain_approvers(change)
        instance.step, instance.seats = number, []
        yield _open(change, number)


def _open(change: Change, number: int) -> StepPreview:
    instance, step = change.instance, change.step
    shown = StepPreview(number, step.label, step.mode, number in instance.applicable_steps, "")
    if not shown.applies:
        shown.reason = steps.why_skipped(change)
    elif steps.wholly_covered(change):
        shown.reason, shown.automatic = steps.FILED_ON_BEHALF, [instance.initiator]
        instance.approved_by.append(instance.initiator)
    else:
        route = change.router.route(step, instance.approved_by)
        instance.seats = [Seat(person, route.reason) for person in route.approvers]
        shown.approvers, shown.reason = route.approvers, route.reason
        shown.left_out, shown.fallback = route.left_out, route.fell_back
        shown.blocked = not seats.can_finish(change)
        if not shown.blocked:
            shown.automatic = _fill_automatic_seats(change)
        elif route.approvers:
            shown.reason = Phrase(
                "%(reason)s; too few for a quorum of %(quorum)s",
                reason=route.reason,
                quorum=step.quorum,
            )
    return shown


def _fill_automatic_seats(change: Change) -> list[str]:
    approvers: list[str] = []
    for seat in change.instance.seats:
        if (verdict := steps.automatic_verdict(change, seat)) and verdict.actor:
            seat.filled, seat.filled_by = True, verdict.actor
            approvers.append(verdict.actor)
            if len(approvers) == steps.seats_needed(change):
                break
    return approvers


def _certain_approvers(change: Change) -> list[str]:
    """Those who have approved the open step, and those without whom it cannot finish."""
    taken = change.instance.seats
    approvers = [seat.filled_by for seat in taken if seat.filled_by]
    if taken and len(taken) == steps.seats_needed(change):
        return approvers + [seat.owner for seat in change.instance.open_seats]
    return approvers
