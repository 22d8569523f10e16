"""What `ntf workflows` prints of a dry run, a replay and a move."""

from collections.abc import Iterator

from ntf.approvals.changing.comparison import Example, Routed
from ntf.approvals.changing.moving import MoveResult, Moves
from ntf.approvals.changing.replaying import Replay
from ntf.approvals.proposals.reading import Proposal
from ntf.approvals.rules.preview import StepPreview
from ntf.approvals.setup.previews import DryRun, Preview

SHOWN = 20


def of_preview(route: Preview) -> str:
    return "\n".join("\n   ".join(_step(f"{s.step}. {s.name}", s)) for s in route.steps)


def _step(title: str, step: StepPreview) -> list[str]:
    """Who is asked, and then why: for each group, if it has them."""
    who = "BLOCKED" if step.blocked else ", ".join(step.approvers or step.automatic)
    lines = [f"{title}: {who or 'skipped'}"]
    for part in step.groups:
        assert part.group
        heading, *details = _step(f"{part.group.key} ({part.group.amount:,})", part)
        lines += [heading, *(f"  {line}" for line in details)]
    if not step.groups:
        lines += [step.reason, *(f"{person} {reason}" for person, reason in step.left_out.items())]
    return lines


def of_dry_run(result: DryRun) -> str:
    sections = {
        "Refused": [f"{refusal.person}: {refusal.reason}" for refusal in result.refused],
        "Blocked": [f"{f.person}, step {f.step}: {f.reason}" for f in result.blocked],
        "Fall back": [
            f"{f.person}, step {f.step}: {', '.join(f.approvers)}" for f in result.fallback
        ],
        "Other approvers than today": [
            f"{change.person}: {_route(change.after)} (today {_route(change.before)})"
            for change in result.changed
        ],
    }
    return "\n".join([f"Tried {result.people} people.", *_sections(sections)])


def of_replay(result: Replay) -> str:
    lines = [f"Replayed {result.requests} requests, {result.of_leavers} of them from leavers."]
    if erased := result.left_out.erased:
        lines.append(f"Left out, as their requester was erased: {erased}")
    if older := result.left_out.older:
        lines.append(f"Left out, as only the newest are replayed: {older}")
    lines.append(f"Go another way than today: {result.changed.count}")
    lines += map(_example, result.changed.examples)
    found = {"Blocked": result.blocked, "Refused": result.refused, "Automatic": result.automatic}
    for title, outcomes in found.items():
        lines.append(f"{title}: {outcomes.count} (today {outcomes.before})")
        lines += map(_example, outcomes.examples)
    loads = [f"{one.person}: {one.after} tasks (today {one.before})" for one in result.load]
    lines += _sections({"Approvers": loads})
    after, before = _hours(result.turnaround.after_hours), _hours(result.turnaround.before_hours)
    return "\n".join([*lines, f"Median turnaround, as an estimate: {after} (today {before})"])


def of_moves(moves: Moves, dry_run: bool) -> str:
    sections = {
        "Would move" if dry_run else "Moved": list(map(_move, moves.having("MOVED"))),
        "Refused": list(map(_move, moves.having("REFUSED"))),
    }
    return "\n".join(_sections(sections))


def _sections(sections: dict[str, list[str]]) -> Iterator[str]:
    for title, found in sections.items():
        yield f"{title}: {len(found)}"
        yield from (f"  {line}" for line in found[:SHOWN])
        if len(found) > SHOWN:
            yield f"  and {len(found) - SHOWN} more; --json prints them all"


def _route(steps: list[list[str]]) -> str:
    return " → ".join(", ".join(approvers) or "nobody" for approvers in steps) or "automatic"


def _example(example: Example) -> str:
    def where(routed: Routed) -> str:
        return "refused" if routed.outcome == "REFUSED" else _route(routed.approvers)

    routes = f"{where(example.after)} (today {where(example.before)})"
    about = f"  {example.instance_id} of {example.requester}"
    return ": ".join(filter(None, [about, routes, example.after.reason]))


def _hours(hours: float | None) -> str:
    return "unknown" if hours is None else f"{hours:.1f} hours"


def _move(result: MoveResult) -> str:
    about = " of ".join(filter(None, [str(result.instance_id), result.requester]))
    if result.reason:
        return f"{about}: {result.reason}"
    now, was = _route([result.approvers]), _route([result.former_approvers])
    return f"{about}: {result.status}, with {now} (was {was})"


def of_proposal(proposal: Proposal) -> str:
    nobody = ", and there is none to ask yet" if proposal.status == "BLOCKED" else ""
    return (
        f"Proposed: {proposal.title}.\n"
        f"It waits until a second admin approves request {proposal.instance_id}{nobody}."
    )
