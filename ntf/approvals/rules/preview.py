"""Where a request would go, step by step, without starting it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ntf.approvals.chains import Chain, Step
from ntf.approvals.rules.facts import Facts
from ntf.approvals.rules.routing import Router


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


def preview(
    chain: Chain,
    applicable: list[int],
    facts: Facts,
    requester: str,
    initiator: str,
    context: Mapping[str, Any],
) -> Iterator[StepPreview]:
    """An earlier approval is assumed only where there is no doubt about whose it will be."""
    router = Router(facts, requester, context)
    approved_by: set[str] = set()
    for number, step in enumerate(chain.steps, 1):
        shown = StepPreview(number, step.label, step.mode, number in applicable, "")
        covered = initiator != requester and chain.on_behalf_mode != "NONE" and not step.never_auto
        if not shown.applies:
            shown.reason = f"The condition `{step.condition}` is false"
        elif covered and chain.on_behalf_mode == "FULL":
            shown.reason, shown.automatic = "Filed on behalf (FULL)", [initiator]
        else:
            route = router.route(step, approved_by)
            shown.approvers, shown.reason = route.approvers, route.reason
            shown.left_out, shown.fallback = route.left_out, route.fell_back
            shown.blocked = len(route.approvers) < (step.quorum or 1)
            if shown.blocked and route.approvers:
                shown.reason += f"; too few for a quorum of {step.quorum}"
            carried = step.same_approver == "CARRY_OVER" and not step.never_auto
            shown.automatic = [
                person
                for person in route.approvers
                if (carried and person in approved_by) or (covered and person == initiator)
            ]
        approved_by.update(_certain(step, shown))
        yield shown


def _certain(step: Step, shown: StepPreview) -> list[str]:
    needed = len(shown.approvers) if step.mode == "ALL" else step.quorum or 1
    return shown.approvers if len(shown.approvers) == needed else shown.automatic[: needed or 1]
