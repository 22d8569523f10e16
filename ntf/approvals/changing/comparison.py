"""What two chains do with the same requests. Pure."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from statistics import median
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from ntf.approvals.chains import Chain, Step
from ntf.approvals.rules.change import Registration
from ntf.approvals.rules.facts import Facts
from ntf.approvals.rules.preview import Previewer, StepPreview
from ntf.errors import Invalid
from ntf.phrases import Phrased
from ntf.schemas import check_data

EXAMPLES = 20


@dataclass(frozen=True)
class PastRequest:
    id: UUID
    requester: str
    initiator: str
    title: str | None
    created_at: datetime
    context: dict[str, Any]


class Routed(BaseModel):
    """Where one chain sends a request."""

    outcome: Literal["ASKED", "AUTOMATIC", "BLOCKED", "REFUSED"]
    approvers: list[list[str]] = Field(
        default=[], description="Who gets a task, step by step. A blocked step may have nobody."
    )
    reason: Phrased | None = Field(default=None, description="Why it is blocked or refused.")
    hours: float | None = Field(default=None, exclude=True)

    def same_as(self, other: "Routed") -> bool:
        return (self.outcome, self.approvers) == (other.outcome, other.approvers)


class Example(BaseModel):
    instance_id: UUID
    requester: str
    title: str | None
    created_at: datetime
    before: Routed
    after: Routed


class Counted(BaseModel):
    count: int = 0
    examples: list[Example] = Field(default=[], description=f"At most {EXAMPLES}.")

    def add(self, example: Example) -> None:
        self.count += 1
        if len(self.examples) < EXAMPLES:
            self.examples.append(example)


class Outcomes(Counted):
    """With the draft. Examples that fare otherwise with the chain in force come first."""

    before: int = Field(default=0, description="The count with the chain in force.")

    def add(self, example: Example) -> None:
        self.count += 1
        self.examples.append(example)
        self.examples.sort(key=lambda one: one.before.outcome == one.after.outcome)
        del self.examples[EXAMPLES:]

    @property
    def any_new(self) -> bool:
        """The counts cannot tell, as a draft may mend as many as it breaks."""
        return any(one.before.outcome != one.after.outcome for one in self.examples)


class Load(BaseModel):
    """How many tasks one approver gets."""

    person: str
    before: int
    after: int


class Estimate(BaseModel):
    """Median hours from filing to approval, if every approver keeps their own median pace."""

    estimate: Literal[True] = True
    before_hours: float | None
    after_hours: float | None
    without_pace: int = Field(description="Approvers with no decision yet, taken to be typical.")


@dataclass
class Comparison:
    key: str
    type: Registration
    current: Chain
    draft: Chain
    paces: Mapping[str, float]  # hours, of those who have decided a task

    changed: Counted = field(default_factory=Counted)
    outcomes: dict[str, Outcomes] = field(
        default_factory=lambda: {name: Outcomes() for name in ("BLOCKED", "REFUSED", "AUTOMATIC")}
    )

    def __post_init__(self) -> None:
        self._typical = median(self.paces.values()) if self.paces else None
        self._before, self._after = _Side(), _Side()

    def route(self, request: PastRequest, facts: Facts) -> tuple[Routed, Routed]:
        """By the chain in force, and by the draft."""
        try:
            if schema := self.type.context_schema:
                check_data(schema, request.context, "context")
        except Invalid as error:
            return _refused(error), _refused(error)
        return self._route(self.current, request, facts), self._route(self.draft, request, facts)

    def add(self, request: PastRequest, before: Routed, after: Routed) -> None:
        self._before.add(before)
        self._after.add(after)
        example = Example(instance_id=request.id, before=before, after=after, **vars(request))
        if not after.same_as(before):
            self.changed.add(example)
        if before.outcome in self.outcomes:
            self.outcomes[before.outcome].before += 1
        if after.outcome in self.outcomes:
            self.outcomes[after.outcome].add(example)

    @property
    def load(self) -> list[Load]:
        """The greatest change first."""
        before, after = self._before.tasks, self._after.tasks
        loads = (Load(person=p, before=before[p], after=after[p]) for p in before | after)
        return sorted(loads, key=lambda one: (-abs(one.after - one.before), -one.after, one.person))

    @property
    def turnaround(self) -> Estimate:
        approvers = self._before.tasks | self._after.tasks
        return Estimate(
            before_hours=self._before.median_hours,
            after_hours=self._after.median_hours,
            without_pace=len(approvers.keys() - self.paces.keys()),
        )

    def _route(self, chain: Chain, request: PastRequest, facts: Facts) -> Routed:
        try:
            previewer = Previewer(self.key, chain, request.context, facts, self.type)
            steps = previewer.as_filed(request.requester, request.initiator)
        except Invalid as error:
            return _refused(error)
        waiting = [step for step in steps if step.asked or step.blocked]
        approvers = [step.asked for step in waiting]
        if blocked := next((step for step in waiting if step.blocked), None):
            return Routed(outcome="BLOCKED", approvers=approvers, reason=blocked.reason)
        if not waiting:
            return Routed(outcome="AUTOMATIC")
        return Routed(outcome="ASKED", approvers=approvers, hours=self._hours(chain, waiting))

    def _hours(self, chain: Chain, waiting: list[StepPreview]) -> float | None:
        """Along the slowest branch, and the slowest group of each step."""
        if (typical := self._typical) is None:
            return None
        takes = {
            shown.step: max(
                _hours_in(chain.step(shown.step), part, self.paces, typical)
                for part in shown.groups or [shown]
            )
            for shown in waiting
        }
        ends: dict[int, float] = {}
        for number, earlier in chain.waits_for.items():
            ends[number] = max((ends[one] for one in earlier), default=0) + takes.get(number, 0)
        return max(ends.values())


@dataclass
class _Side:
    tasks: Counter[str] = field(default_factory=Counter)
    hours: list[float] = field(default_factory=list)

    def add(self, routed: Routed) -> None:
        self.tasks.update(person for step in routed.approvers for person in step)
        if routed.hours is not None:
            self.hours.append(routed.hours)

    @property
    def median_hours(self) -> float | None:
        return round(median(self.hours), 4) if self.hours else None


def _hours_in(step: Step, part: StepPreview, paces: Mapping[str, float], typical: float) -> float:
    each = sorted(paces.get(person, typical) for person in part.asked)
    if step.limited or not each:
        return sum(each)  # One after another.
    needed = len(each) if step.mode == "ALL" else (step.quorum or 1) - len(part.automatic)
    return each[:needed][-1] if needed > 0 else 0


def _refused(error: Invalid) -> Routed:
    return Routed(outcome="REFUSED", reason=error.message)
