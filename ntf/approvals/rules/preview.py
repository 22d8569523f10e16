"""Where a request would go. The real rules run, on an instance that is never saved."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from ntf.approvals.chains import Chain
from ntf.approvals.rules import steps
from ntf.approvals.rules.automatic import Verdict
from ntf.approvals.rules.change import Change, Registration
from ntf.approvals.rules.facts import Facts
from ntf.approvals.rules.routing.plans import Plan, check_counterpart, plan
from ntf.approvals.rules.routing.router import Route
from ntf.approvals.rules.state import Group, Instance, Kind, OpenStep, Part, Seat, Task
from ntf.phrases import Phrase, Phrased

# A preview needs no id, clock or handler.
_NO_ID = UUID(int=0)
_NO_TIME = datetime.min.replace(tzinfo=UTC)
_NO_MODULE = Registration("")


@dataclass
class StepPreview:
    step: int
    name: str
    mode: str
    applies: bool
    reason: Phrased
    # On a step that goes by limits, in the order in which they are asked.
    approvers: list[str] = field(default_factory=list)
    # Those whose approval would be automatic: carried over, kept, or covered by filing on behalf.
    automatic: list[str] = field(default_factory=list)
    # Those who would get a task. Someone who gets one for each of two groups is there twice.
    asked: list[str] = field(default_factory=list)
    notified: list[str] = field(default_factory=list)  # once it is approved
    left_out: dict[str, Phrased] = field(default_factory=dict)
    fallback: bool = False
    blocked: bool = False
    step_id: str | None = None
    # A `per` step sums up its groups, each of which is previewed like a step.
    group: Group | None = None
    groups: list["StepPreview"] = field(default_factory=list)


class Previewer:
    """One chain and context, to be tried for any number of requesters."""

    def __init__(
        self,
        request_type: str,
        chain: Chain,
        context: dict[str, Any],
        facts: Facts,
        registration: Registration = _NO_MODULE,
    ) -> None:
        self._request_type, self._chain, self._facts = request_type, chain, facts
        self._context = context
        self._filing = registration.filing("", context, chain)
        self._shared = None if self._filing.sees_requester else plan(chain, self._filing, facts)

    def preview(self, requester: str, initiator: str) -> list[StepPreview]:
        """For one of many who try the same context, so they may be its counterpart."""
        return self._steps(self._plan(requester), initiator)

    def as_filed(self, requester: str, initiator: str) -> list[StepPreview]:
        """For the requester whose context it is. As in a start, they are not its counterpart."""
        made = self._plan(requester)
        check_counterpart(self._chain, made)
        return self._steps(made, initiator)

    def _plan(self, requester: str) -> Plan:
        """Raises what would refuse this person's request. What refuses everyone's came sooner."""
        filing = replace(self._filing, requester=requester)
        if self._shared:
            return replace(self._shared, filing=filing)
        return plan(self._chain, filing, self._facts)

    def _steps(self, made: Plan, initiator: str) -> list[StepPreview]:
        requester = made.filing.requester
        instance = Instance(_NO_ID, self._request_type, "", requester, initiator, 0, _NO_TIME)
        instance.context, instance.submitted_by = self._context, initiator
        made.adopt(instance, self._chain)
        return list(steps_ahead(instance, self._chain, self._facts))


def steps_ahead(instance: Instance, chain: Chain, facts: Facts) -> Iterator[StepPreview]:
    """Who is yet to be asked. This moves `instance` to its end, so never save it.

    The lowest open step is taken first, and approved by those without whom it cannot end.
    """
    change = _Rehearsal(instance, chain, _NO_MODULE, facts, _NO_TIME)
    asked = {(at.step, at.group): {seat.owner for seat in at.seats} for at in instance.open_steps}
    steps.advance(change)
    while instance.open_steps:
        at = instance.open_steps[0]
        needed = steps.seats_needed(change.step(at), at)
        certain = len(at.open_seats) == 1 if change.step(at).limited else len(at.seats) == needed
        if at.open_added:
            steps.fill(change, at, at.open_added[-1], Verdict(at.open_added[-1].owner))
        elif certain and not at.blocked_reason:
            for seat in at.open_seats:
                steps.fill(change, at, seat, Verdict(seat.owner))
        else:
            steps.end(change, at, "", None)
        steps.advance(change)
    for number, parts in sorted(change.shown.items()):
        for group, shown in list(parts.items()):
            if (number, group) in asked:
                shown.approvers = [p for p in shown.approvers if p not in asked[number, group]]
                if not (shown.approvers and chain.step(number).limited):
                    del parts[group]
        if parts:
            whole = parts.get(None) or _summed_up(list(parts.values()))
            whole.notified = change.notified[number]
            yield whole


@dataclass
class _Rehearsal(Change):
    """Notes whom each step finds, in place of making tasks, events and a timeline."""

    shown: dict[int, dict[Group | None, StepPreview]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    notified: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))

    def route(self, at: OpenStep, seated: Collection[str]) -> Route:
        route, shown = super().route(at, seated), self._of(at)
        if not shown.reason or self.step(at).limited:
            shown.approvers += [p for p in route.approvers if p not in shown.approvers]
            shown.reason, shown.fallback = route.reason, shown.fallback or route.fell_back
            shown.left_out |= route.left_out
        return route

    def record(self, kind: Kind, at: Part | None = None, **details: Any) -> None:
        if at and kind is Kind.NOTIFIED:
            self.notified[at.step] += filter(None, [details.get("person")])
        if at is None or kind in (Kind.ASSIGNED, Kind.NOTIFIED):
            return
        shown = self._of(at)
        if kind is Kind.SKIPPED:
            shown.applies, shown.reason = False, details["reason"]
        elif kind is Kind.BLOCKED:
            shown.blocked, quorum = True, self.step(at).quorum
            too_few = Phrase(
                "%(reason)s; too few for a quorum of %(quorum)s", reason=shown.reason, quorum=quorum
            )
            shown.reason = too_few if quorum and shown.approvers else details["reason"]
        elif kind in (Kind.APPROVED, Kind.KEPT) and details["auto"]:
            shown.automatic.append(details["actor"])
            shown.reason = shown.reason or details["reason"]

    def open_task(self, at: OpenStep, seat: Seat, *_: Any, **__: Any) -> None:
        seat.tasks.append(Task(_NO_ID, seat.owner, at.step, 0, _NO_TIME))
        self._of(at).asked.append(seat.owner)

    def close_seat(self, seat: Seat, *_: Any, **__: Any) -> None:
        seat.tasks.clear()

    def set_deadlines(self, at: OpenStep, seat: Seat) -> None:
        pass

    def emit(self, event: str, **data: Any) -> None:
        pass

    def _of(self, part: Part) -> StepPreview:
        parts, step = self.shown[part.step], self.step(part)
        if part.group not in parts:
            parts[part.group] = StepPreview(
                part.step, step.label, step.mode, True, "", step_id=step.id, group=part.group
            )
        return parts[part.group]


def _summed_up(groups: list[StepPreview]) -> StepPreview:
    applying = [group for group in groups if group.applies]
    telling = next((group for group in applying if group.blocked), (applying or groups)[0])
    return replace(
        telling,
        approvers=list(dict.fromkeys(p for group in applying for p in group.approvers)),
        automatic=list(dict.fromkeys(p for group in applying for p in group.automatic)),
        asked=[p for group in applying for p in group.asked],
        left_out={p: reason for group in applying for p, reason in group.left_out.items()},
        fallback=any(group.fallback for group in applying),
        group=None,
        groups=groups,
    )
