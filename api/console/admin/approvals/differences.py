"""How two versions of a chain differ. A step is known by its id."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, Literal

from api.console.admin.approvals import resolvers
from api.console.admin.approvals.drafts import draft_of, steps_in
from api.console.admin.approvals.sentences import LABELS, describe
from api.console.admin.approvals.terms import Terms
from api.console.admin.nesting import flat, part
from ntf.approvals.chains import Chain

Change = tuple[str, str, str]  # A label, then the old and the new words.


@dataclass(frozen=True, slots=True)
class Difference:
    kind: Literal["added", "removed", "moved", "changed"]
    step: int | None  # None for the chain's own settings.
    name: str
    fields: list[Change]


def differences(terms: Terms, before: Chain, after: Chain) -> Iterator[Difference]:
    old, new = draft_of(before), draft_of(after)
    if fields := _changed(terms, old | {"steps": None}, new | {"steps": None}):
        yield Difference("changed", None, "", fields)
    old_steps, new_steps = ([step for _, step in steps_in(draft)] for draft in (old, new))
    old_ids, new_ids = ([step.id for step in chain.flat] for chain in (before, after))
    blocks = SequenceMatcher(a=old_ids, b=new_ids).get_matching_blocks()
    in_order = {now for _, start, size in blocks for now in range(start, start + size)}
    for now, step in enumerate(after.flat):
        if step.id not in old_ids:
            yield Difference("added", now + 1, step.label, [])
            continue
        was = old_ids.index(step.id)
        moves: list[Change] = []
        if now not in in_order and was != now:
            moves.append((terms.visit.gettext("Place in the chain"), str(was + 1), str(now + 1)))
        beside = _beside(before, was), _beside(after, now)
        if beside[0].keys() != beside[1].keys():
            then, today = (", ".join(names.values()) for names in beside)
            moves.append((terms.visit.gettext("At the same time as"), then, today))
        fields = moves + _changed(terms, old_steps[was], new_steps[now])
        if now not in in_order:
            yield Difference("moved", now + 1, step.label, fields)
        elif fields:
            yield Difference("changed", now + 1, step.label, fields)
    for was, step in enumerate(before.flat):
        if step.id not in new_ids:
            yield Difference("removed", was + 1, step.label, [])


def _beside(chain: Chain, index: int) -> dict[str | None, str]:
    """The steps in the other branches."""
    numbered = enumerate(chain.flat, 1)
    return {step.id: step.label for n, step in numbered if chain.side_by_side(index + 1, n)}


def _changed(terms: Terms, old: Mapping[str, Any], new: Mapping[str, Any]) -> list[Change]:
    was, now = describe(terms, old), describe(terms, new)
    # Two formulas can read alike and still differ, say in a guard.
    if was["condition"] == now["condition"]:
        was["condition"], now["condition"] = (step.get("condition") or "" for step in (old, new))
    return [
        (terms.visit.translate(label), was[name], now[name])
        for name, label in LABELS.items()
        # Two people or fields can share a name, so equal words are not enough.
        if was[name] != now[name] or _named(old, name) != _named(new, name)
    ]


def _named(step: Mapping[str, Any], field: str) -> list[str]:
    if field == "limits":
        given = part(step, "resolver_args")
        return list(flat({name: given.get(name) for name in ("field", "limits")}).values())
    holder = {"resolver": "resolver_args", "escalate_to": "escalate_args"}.get(field, field)
    fields = flat({holder: step.get(holder)})
    if field in ("per", "keep_approval"):
        return sorted(fields.values())
    expressions = tuple(f"_args.{name}" for name in resolvers.EXPRESSIONS)
    sources = (v for name, v in fields.items() if name.endswith(expressions))
    return [*resolvers.people_in(fields), *sources]
