"""Which approvals outlive an edit, or a move to another version. The timeline is the evidence."""

from collections.abc import Iterable, Mapping
from typing import Any

from ntf.approvals.chains import Chain, KeepApproval
from ntf.approvals.rules.state import EarlierApproval, Entry, Kind
from ntf.schemas import same
from ntf.values import amounts

EVIDENCE = (Kind.STARTED, Kind.REVISED, Kind.APPROVED, Kind.KEPT, Kind.SENT_BACK, Kind.ADDED)

_ABSENT: Any = object()


def earlier_approvals(
    chain: Chain, past: Iterable[Entry], initiator: str, revision: int, context: Mapping[str, Any]
) -> list[EarlierApproval]:
    """Those that count for this revision, if their step finds the same person."""
    past = list(past)
    contexts = {entry.revision: entry.context for entry in past if entry.context is not None}
    steps = {step.id: step for step in chain.flat}
    cuts = [entry for entry in past if entry.lines]
    found = []
    for entry in _latest_approvals(past, initiator):
        if (step := steps.get(entry.step_id)) is None:
            continue
        seen, rule = entry.approved_revision or entry.revision, step.keep_approval
        if entry.revision == revision or (
            rule
            and not (_rests_on(entry, cuts) or _left_waiting(entry, past))
            and harmless(rule, contexts[seen], context)
        ):
            assert entry.step_id and entry.actor
            key = entry.group.key if entry.group else None
            found.append(
                EarlierApproval(entry.step_id, key, entry.actor, entry.acting_for, entry.via, seen)
            )
    return found


def _rests_on(approval: Entry, cuts: Iterable[Entry]) -> bool:
    """Whether it made a cut, or went with one whose maker a new revision may not ask again.

    That is its giver's own in an earlier step, or an added approver's in this one.
    """
    return bool(approval.lines) or any(
        (cut.added and _part(cut) == _part(approval))
        or (
            (cut.actor, cut.revision) == (approval.actor, approval.revision)
            and cut.seq < approval.seq
            and cut.step_id != approval.step_id
        )
        for cut in cuts
    )


def _left_waiting(approval: Entry, past: Iterable[Entry]) -> bool:
    """Whether its task added someone, in a step that an added approver never got to approve."""
    own = [entry for entry in past if _part(entry) == _part(approval)]
    kinds = [entry.kind for entry in own if entry.added == "AFTER"]
    return kinds.count(Kind.ADDED) > kinds.count(Kind.APPROVED) and any(
        entry.kind is Kind.ADDED and _holder(entry) == _holder(approval) for entry in own
    )


def _part(entry: Entry) -> tuple[object, ...]:
    return entry.revision, entry.step_id, entry.group


def _holder(entry: Entry) -> str | None:
    return entry.acting_for or entry.actor


def _latest_approvals(past: Iterable[Entry], initiator: str) -> list[Entry]:
    """Each person's last in each step, but for those that a send-back or a cut has overtaken."""
    latest: dict[tuple[Any, ...], Entry] = {}
    for entry in past:
        part = (entry.step_id, entry.group.key if entry.group else None)
        if entry.kind is Kind.SENT_BACK:
            latest = {key: old for key, old in latest.items() if old.step_id != entry.step_id}
        elif entry.kind in (Kind.APPROVED, Kind.KEPT):
            if entry.lines:
                latest = {
                    key: old
                    for key, old in latest.items()
                    if key[:2] != part or old.revision == entry.revision
                }
            # A timeout is nobody's approval, and cover holds only for the revision as it was filed.
            covered = entry.kind is Kind.APPROVED and entry.auto and entry.actor == initiator
            # A move repeats an approval without its cuts, so the original stays the evidence.
            repeated = entry.approved_revision == entry.revision
            if entry.actor and not (covered or repeated or entry.added):
                latest[*part, _holder(entry)] = entry
    return list(latest.values())


def harmless(rule: KeepApproval, approved: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    """Whether a context differs from the one approved only as the rule allows."""
    ignore, lower = (
        {tuple(name.split(".")) for name in names} for names in (rule.ignore, rule.lower)
    )

    def allowed(was: Any, now: Any, path: tuple[str, ...]) -> bool:
        if path in ignore:
            return True
        if isinstance(was, dict) and isinstance(now, dict):
            return all(
                allowed(was.get(key, _ABSENT), now.get(key, _ABSENT), (*path, key))
                for key in {*was, *now}
            )
        if isinstance(was, list) and isinstance(now, list):
            pairs = zip(was, now, strict=False)
            return len(was) == len(now) and all(allowed(*pair, path) for pair in pairs)
        if path in lower and amounts.is_number(was) and amounts.is_number(now):
            return amounts.exact(now) <= amounts.exact(was)
        return was is not _ABSENT and now is not _ABSENT and same(was, now)

    return allowed(dict(approved), dict(new), ())
