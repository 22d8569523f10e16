"""The chain in the designer's form, which may be unfinished.

It has a chain's own shape, except that limits are rows and that `keeps` is a tick box.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from decimal import Decimal
from typing import Any

from api.console.admin.approvals.resolvers import arguments_of, finder_of
from api.console.admin.approvals.terms import Terms
from api.console.admin.conditions.editor import ConditionEditor
from api.console.admin.nesting import listed, part, rows
from ntf.approvals.chains import Chain
from ntf.errors import Invalid
from ntf.phrases import Phrase
from ntf.values import amounts

Draft = dict[str, Any]

_SETTINGS = ("on_behalf_mode", "effective_from", "requester_means")


def draft_of(chain: Chain) -> Draft:
    draft = chain.model_dump(mode="json", include=set(Chain.model_fields))
    for _, step in steps_in(draft):
        for box in ("can_add", "can_adjust"):
            step.setdefault(box, False)  # As it is posted, or the step would look edited.
        step["keeps"] = "true" if "keep_approval" in step else "false"
        if limits := step["resolver_args"].get("limits"):
            rising = sorted(limits, key=lambda value: (limits[value], value))
            table = [{"value": value, "amount": limits[value]} for value in rising]
            step["resolver_args"]["limits"] = table
    return draft


def chain_of(draft: Draft) -> Chain:
    given = deepcopy(draft)
    for at, step in steps_in(given):
        step.pop("keeps", None)
        arguments = step["resolver_args"]
        if table := rows(arguments, "limits"):
            arguments["limits"] = _limits(table, f"{at}resolver_args.limits")
    return Chain.parse(given)


def _limits(table: list[dict[str, Any]], name: str) -> dict[str, amounts.Number]:
    limits: dict[str, amounts.Number] = {}
    for index, row in enumerate(table):
        value, amount = str(row.get("value", "")), _number(row.get("amount"))
        if not value:
            raise Invalid.field(f"{name}.{index}.value", Phrase("is required"))
        if value in limits:
            raise Invalid.field(f"{name}.{index}.value", Phrase("is the same in an earlier line"))
        if amount is None:
            raise Invalid.field(f"{name}.{index}.amount", Phrase("must be a number"))
        if amount < 0:
            raise Invalid.field(f"{name}.{index}.amount", Phrase("must not be below 0"))
        limits[value] = amount
    return limits


def _number(typed: object) -> amounts.Number | None:
    with suppress(ValueError, ArithmeticError):
        if amounts.is_number(float(str(typed))):
            return amounts.as_number(Decimal(str(typed)))
    return None


def read_draft(posted: Mapping[str, Any]) -> Draft:
    own = {name: posted[name] for name in _SETTINGS if name in posted}
    return own | {"steps": [_entry(row) for row in rows(listed(posted), "steps")]}


def _entry(row: dict[str, Any]) -> dict[str, Any]:
    if "parallel" not in row:
        return _step(row)
    branches = (rows(branch, "steps") for branch in rows(row, "parallel"))
    return {"parallel": [{"steps": list(map(_step, steps))} for steps in branches]}


def _step(row: dict[str, Any]) -> dict[str, Any]:
    # An emptied time limit means none, where leaving it out would mean the default.
    step = dict.fromkeys(("remind_after_hours", "escalate_after_hours")) | row | finder_of(row)
    return step | {
        "quorum": row.get("quorum") if row.get("mode") == "QUORUM" else None,
        "alternates": _finders(row, "alternates"),
        "notify": _finders(row, "notify"),
        "escalate_args": arguments_of(row, "escalate_to", "escalate_args"),
        "keep_approval": part(row, "keep_approval") if row.get("keeps") == "true" else None,
    }


def _finders(row: dict[str, Any], name: str) -> list[dict[str, Any]]:
    return [finder_of(other) for other in rows(row, name) if "resolver" in other]


def steps_in(draft: Draft) -> Iterator[tuple[str, dict[str, Any]]]:
    """In reading order, each with the start of its fields' names."""
    for index, entry in enumerate(draft["steps"]):
        if "parallel" not in entry:
            yield f"steps.{index}.", entry
        for side, branch in enumerate(entry.get("parallel", ())):
            for at, step in enumerate(branch["steps"]):
                yield f"steps.{index}.parallel.{side}.steps.{at}.", step


def take_conditions(draft: Draft, terms: Terms) -> dict[str, ConditionEditor]:
    """Takes the condition builder's fields out of each step, and leaves the CEL that they say."""
    editors = {}
    for at, step in steps_in(draft):
        source, words = str(step.get("condition") or ""), terms.conditions(step.get("per"))
        editors[at] = ConditionEditor.posted(words, source, part(step, "when"))
        if step.pop("when", None):
            step["condition"] = editors[at].written
    return editors
