"""The chain in the designer's form, which may be unfinished, and the buttons that reshape it."""

from collections.abc import Iterator, Mapping
from typing import Any

from api.console.admin.approvals.resolvers import arguments_of, finder_of
from api.console.admin.conditions.editor import ConditionEditor
from api.console.admin.nesting import listed, part, rows
from api.console.conditions import ConditionWords
from ntf.approvals.chains import DEFAULT_CHAIN

Draft = dict[str, Any]


def read_draft(posted: Mapping[str, Any]) -> Draft:
    fields = listed(posted)
    own = {name: posted[name] for name in ("on_behalf_mode", "effective_from") if name in posted}
    return own | {"steps": [_step(row) for row in rows(fields, "steps")]}


def _step(row: dict[str, Any]) -> dict[str, Any]:
    # An emptied time limit means none, where leaving it out would mean the default.
    step = dict.fromkeys(("remind_after_hours", "escalate_after_hours")) | row | finder_of(row)
    return step | {
        "quorum": row.get("quorum") if row.get("mode") == "QUORUM" else None,
        "alternates": [
            finder_of(other) for other in rows(row, "alternates") if "resolver" in other
        ],
        "escalate_args": arguments_of(row, "escalate_to", "escalate_args"),
    }


def steps_in(draft: Draft) -> Iterator[tuple[str, dict[str, Any]]]:
    """In reading order, each with the start of its fields' names."""
    return ((f"steps.{index}.", step) for index, step in enumerate(draft["steps"]))


def take_conditions(draft: Draft, words: ConditionWords) -> dict[str, ConditionEditor]:
    """Takes the condition builder's fields out of each step, and leaves the CEL that they say."""
    editors = {}
    for at, step in steps_in(draft):
        source = str(step.get("condition") or "")
        editors[at] = ConditionEditor.posted(words, source, part(step, "when"))
        if step.pop("when", None):
            step["condition"] = editors[at].written
    return editors


def reshape(draft: Draft, button: str) -> int | None:
    """Applies a button such as `up 2`, and returns the index of the step to leave open."""
    steps = draft["steps"]
    verb, _, number = button.partition(" ")
    if number not in map(str, range(len(steps) + 1)):
        return None
    at = int(number)
    if verb == "add":
        steps.insert(at, DEFAULT_CHAIN.steps[0].model_dump(mode="json", exclude={"name"}))
    elif verb == "remove":
        del steps[at : at + 1]
        return None
    elif verb in ("up", "down") and at < len(steps):
        step, at = steps.pop(at), max(at - 1, 0) if verb == "up" else at + 1
        steps.insert(at, step)
    return at
