"""The designer's buttons that add, move and remove steps and branches.

A button is a verb and a place. `1` is the chain's second entry, `1-0` that entry's first branch,
and `1-0-2` the third step of that branch.
"""

import re
from typing import Any

from api.console.admin.approvals.drafts import Draft, draft_of, steps_in
from ntf.approvals.chains import DEFAULT_CHAIN

Entry = dict[str, Any]

_BUTTON = re.compile(r"([a-z]+) ([0-9]{1,3}(?:-[0-9]{1,3}){0,2})")


def reshape(draft: Draft, button: str) -> str | None:
    """Gives the step to leave open, as the start of its fields' names."""
    if not (pressed := _BUTTON.fullmatch(button)):
        return None
    try:
        opened = _apply(draft["steps"], pressed[1], list(map(int, pressed[2].split("-"))))
    except LookupError:  # There is no such place.
        return None
    draft["steps"] = [kept for entry in draft["steps"] for kept in _without_idle_branches(entry)]
    return next((at for at, step in steps_in(draft) if step is opened), None)


def _apply(entries: list[Entry], verb: str, place: list[int]) -> Entry | None:
    *outer, at = place
    siblings = entries[outer[0]]["parallel"] if outer else entries
    if in_branch := len(outer) == 2:
        siblings = siblings[outer[1]]["steps"]
    if verb == "add" and len(outer) != 1 and at <= len(siblings):
        siblings.insert(at, new := _new_step())
        return new
    entry = siblings[at]
    if verb == "remove":
        del siblings[at]
    elif verb in ("up", "down"):
        to = at - 1 if verb == "up" else at + 1
        if 0 <= to < len(siblings):
            siblings.insert(to, siblings.pop(at))
        elif in_branch:
            entries.insert(outer[0] + (verb == "down"), siblings.pop(at))
    elif verb == "branch" and not outer:
        entries[at] = _side_by_side(entry, new := _new_step())
        return new
    elif verb == "join" and not outer and at:
        entries[at - 1 : at + 1] = [_side_by_side(entries[at - 1], entry)]
    return entry


def _new_step() -> Entry:
    """It gets its id from its name when it is first saved."""
    step: Entry = draft_of(DEFAULT_CHAIN)["steps"][0]
    return step | {"id": None, "name": None}


def _side_by_side(*entries: Entry) -> Entry:
    branches = (entry.get("parallel", [{"steps": [entry]}]) for entry in entries)
    return {"parallel": [branch for own in branches for branch in own]}


def _without_idle_branches(entry: Entry) -> list[Entry]:
    """An empty branch goes, and the steps of a lone one join the chain itself."""
    if "parallel" not in entry:
        return [entry]
    branches = [branch for branch in entry["parallel"] if branch["steps"]]
    if len(branches) > 1:
        return [{"parallel": branches}]
    return [step for branch in branches for step in branch["steps"]]
