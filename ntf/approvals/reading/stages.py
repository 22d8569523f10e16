"""Where each step, branch and group of a request stands. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ntf.approvals.chains import Chain, Step
from ntf.approvals.models import InstanceView, TaskView, TimelineEntry
from ntf.approvals.rules.preview import StepPreview
from ntf.approvals.rules.state import Group, Kind

# STOPPED was open when the request ended or was sent back.
State = Literal[
    "APPROVED",
    "REJECTED",
    "SENT_BACK",
    "WAITING",
    "BLOCKED",
    "SKIPPED",
    "STOPPED",
    "TO_COME",
    "NOT_REACHED",
]

_ROUTED_ANEW = (Kind.STARTED, Kind.REVISED, Kind.MOVED)
_APPROVALS = (Kind.APPROVED, Kind.KEPT)
_REFUSALS = (Kind.REJECTED, Kind.SENT_BACK)
_TELLING = (*_APPROVALS, *_REFUSALS, Kind.SKIPPED, Kind.BLOCKED, Kind.RESUMED, Kind.ASSIGNED)
_INTERRUPTIONS = ("rejected", "sent back", "cancelled")


@dataclass
class PartStanding:
    """A step, or one group of a step."""

    group: Group | None
    state: State
    reason: str | None = None  # for being skipped or blocked
    decisions: list[TimelineEntry] = field(default_factory=list)
    tasks: list[TaskView] = field(default_factory=list)  # the open ones
    ahead: StepPreview | None = None  # who is yet to be asked


@dataclass
class StepStanding:
    step: Step
    parts: list[PartStanding]


# Its branches, each a list of steps. A step outside any `parallel` is a stage of one branch.
Stage = list[list[StepStanding]]


def is_linear(chain: Chain) -> bool:
    """Whether only one step is ever open, and for the whole request."""
    return all(isinstance(entry, Step) and not entry.per for entry in chain.steps)


def stages_of(
    chain: Chain, ahead: Sequence[StepPreview] | None, instance: InstanceView | None = None
) -> list[Stage]:
    """`ahead` is None where it cannot be worked out. With no instance, all is yet to come."""
    previews = {step.step_id: step for step in ahead or ()}
    history = _since_routed(instance.timeline) if instance else []

    def standing(step: Step) -> StepStanding:
        preview = previews.get(step.id)
        coming = {one.group: one for one in preview.groups or [preview]} if preview else {}
        entries = [entry for entry in history if entry.step_id == step.id]
        # After a move, a task that was taken over has no entry of its own.
        tasks = _open_tasks(instance, step) if instance else []
        groups = dict.fromkeys([*(e.group for e in entries), *(task.group for task in tasks)])
        if instance and groups:
            parts = [_begun(instance, step, group, entries, coming.get(group)) for group in groups]
        elif coming:
            parts = [_coming(one) for one in coming.values()]
        elif instance and not instance.open_steps:
            parts = [PartStanding(None, "NOT_REACHED")]
        else:
            parts = [PartStanding(None, "TO_COME" if ahead is None else "SKIPPED")]
        return StepStanding(step, sorted(parts, key=lambda part: part.state == "SKIPPED"))

    return [
        [[standing(entry)]]
        if isinstance(entry, Step)
        else [[standing(step) for step in branch.steps] for branch in entry.parallel]
        for entry in chain.steps
    ]


def _since_routed(timeline: Sequence[TimelineEntry]) -> list[TimelineEntry]:
    """An edit or a move records anew whatever still counts."""
    start = max(index for index, entry in enumerate(timeline) if entry.kind in _ROUTED_ANEW)
    return [entry for entry in timeline[start:] if entry.kind in _TELLING]


def _open_tasks(instance: InstanceView, step: Step) -> list[TaskView]:
    return [task for task in instance.tasks if task.step_id == step.id and not task.closed_at]


def _coming(preview: StepPreview) -> PartStanding:
    if preview.applies:
        return PartStanding(preview.group, "TO_COME", ahead=preview)
    return PartStanding(preview.group, "SKIPPED", preview.reason)


def _begun(
    instance: InstanceView,
    step: Step,
    group: Group | None,
    entries: Sequence[TimelineEntry],
    ahead: StepPreview | None,
) -> PartStanding:
    own = [entry for entry in entries if entry.group == group]
    decisions = [entry for entry in own if entry.kind in (*_APPROVALS, *_REFUSALS)]
    tasks = [task for task in _open_tasks(instance, step) if task.group == group]
    part = PartStanding(group, "STOPPED", None, decisions, tasks, ahead)
    interrupted = any(
        (task.step_id, task.group, task.revision) == (step.id, group, instance.revision)
        and (task.closed_reason or "").startswith(_INTERRUPTIONS)
        for task in instance.tasks
    )
    last = own[-1].kind if own else None
    if tasks:
        part.state = "WAITING"
    elif any((at.step_id, at.group) == (step.id, group) for at in instance.blocked_steps):
        part.state = "BLOCKED"
        part.reason = next((e.reason for e in reversed(own) if e.kind is Kind.BLOCKED), None)
    elif last is Kind.SKIPPED:
        part.state, part.reason = "SKIPPED", own[-1].reason
    elif last in _REFUSALS:
        part.state = "REJECTED" if last is Kind.REJECTED else "SENT_BACK"
    elif last in _APPROVALS and not interrupted:
        part.state = "APPROVED"
    return part
