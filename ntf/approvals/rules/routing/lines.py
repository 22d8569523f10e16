"""Reading a request's lines from its context, and grouping them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ntf.approvals.chains import MAX_GROUPS, Lines
from ntf.approvals.rules.state import Group, GroupKey, LineId
from ntf.directory.spelling.spellings import folded
from ntf.errors import Invalid
from ntf.phrases import Phrase
from ntf.values import amounts


class Line(NamedTuple):
    id: LineId
    amount: amounts.Number
    fields: Mapping[str, Any]


def read_lines(declared: Lines, context: Mapping[str, Any]) -> list[Line]:
    items = context.get(declared.field)
    if not isinstance(items, list):
        raise Invalid.field(f"context.{declared.field}", Phrase("is required, as a list of lines"))
    lines: dict[str, Line] = {}
    for index, item in enumerate(items):
        place = f"context.{declared.field}.{index}"
        if not isinstance(item, dict):
            raise Invalid.field(place, Phrase("must be a line, with fields of its own"))
        id, amount = item.get(declared.id) if declared.id else index + 1, item.get(declared.amount)
        if type(id) not in (str, int) or not 0 < len(str(id)) <= 200:
            problem = Phrase("is required, as short text or a whole number")
            raise Invalid.field(f"{place}.{declared.id}", problem)
        if str(id) in lines:
            problem = Phrase("is the same in an earlier line")
            raise Invalid.field(f"{place}.{declared.id}", problem, code="duplicate_line")
        if not amounts.is_number(amount):
            raise Invalid.field(f"{place}.{declared.amount}", Phrase("must be a number"))
        if abs(amount) >= amounts.LARGEST:
            raise Invalid.field(f"{place}.{declared.amount}", Phrase("is too large"))
        lines[str(id)] = Line(id, amount, item)  # type: ignore[arg-type]
    return list(lines.values())


def group_lines(declared: Lines, lines: list[Line], per: str) -> dict[Group, list[Line]]:
    """In the order in which each group first appears."""
    where = f"context.{declared.field}"
    if not lines:  # Otherwise the step would pass with nobody asked.
        raise Invalid.field(where, Phrase("must have at least one line"))
    found: dict[GroupKey, list[Line]] = {}
    spellings: dict[str, GroupKey] = {}
    for index, line in enumerate(lines):
        key = line.fields.get(per)
        if not isinstance(key, str | int) or not 0 < len(str(key)) <= 200:
            problem = Phrase("is required, as short text or a whole number")
            raise Invalid.field(f"{where}.{index}.{per}", problem)
        if type(key) is not type(lines[0].fields[per]):
            problem = Phrase("must be of the same kind in every line")
            raise Invalid.field(f"{where}.{index}.{per}", problem)
        # Two spellings would split one share, and each half could pass under a threshold.
        if (first := spellings.setdefault(folded(str(key)), key)) != key:
            problem = Phrase("is spelt %(name)r in an earlier line", name=first)
            raise Invalid.field(f"{where}.{index}.{per}", problem)
        found.setdefault(key, []).append(line)
    if len(found) > MAX_GROUPS:
        problem = Phrase(
            "has %(count)s values of %(name)r, over the limit of %(most)s groups",
            count=len(found),
            name=per,
            most=MAX_GROUPS,
        )
        raise Invalid.field(where, problem, code="too_many_groups")
    return {
        Group(key, amounts.total(line.amount for line in own)): own for key, own in found.items()
    }
