"""Reconciling a form's fields as they were drawn, as they were typed, and as they are now. Pure."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

Value = str | list[str]
Fields = Mapping[str, Value]

ROW_NUMBER = re.compile(r"\.(\d+)(?=\.|$)")


@dataclass(frozen=True)
class Difference:
    name: str
    was: Value
    now: Value
    contested: bool  # What was typed differs too, so saving again replaces `now`.


def value_of(initial: Mapping[str, Any], name: str) -> Value:
    """A stored value as its field holds it."""
    value: Any = initial
    for part in [name] if name in initial else name.removesuffix("[]").split("."):
        value = value.get(part) if isinstance(value, Mapping) else None
    if name.endswith("[]"):
        return [str(item) for item in value or ()]
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def list_of(name: str) -> str | None:
    """`roles` for `roles.1.location`; None for a field that is in no row."""
    found = ROW_NUMBER.search(name)
    return name[: found.start()] if found else None


def fields_in(initial: Mapping[str, Any], names: Iterable[str]) -> dict[str, Value]:
    """Those fields, and every row of the lists that they are in."""
    wanted = list(names)
    lists = {list_of(name) for name in wanted} - {None}
    wanted += [name for name in initial if list_of(name) in lists]
    return {name: value_of(initial, name) for name in wanted}


def differing(one: Fields, other: Fields) -> list[str]:
    return [name for name in {**one, **other} if _plain(one, name) != _plain(other, name)]


def merge(was: Fields, typed: Fields, now: Fields) -> tuple[dict[str, Value], list[Difference]]:
    """The fields that take the stored value since nobody typed in them, and all that changed.

    When what was typed already agrees with every change, as in a form that is posted twice,
    nothing would be undone and no difference is reported.
    """
    changed, apart = differing(was, now), set(differing(typed, now))
    if apart.isdisjoint(changed):
        return {}, []
    # A row may have moved, so a list of several is taken or kept whole.
    several = {
        list_of(name)
        for fields in (was, typed, now)
        for name, value in fields.items()
        if value and (row := ROW_NUMBER.search(name)) and row[1] != "0"
    }

    def part(name: str) -> str | None:
        return list_of(name) if list_of(name) in several else name

    touched = {part(name) for name in differing(was, typed)}
    taken = {name: now.get(name, "") for name in changed if part(name) not in touched}
    return taken, [
        Difference(name, was.get(name, ""), now.get(name, ""), name in apart and name not in taken)
        for name in changed
    ]


def _plain(fields: Fields, name: str) -> list[str]:
    """Without what a browser changes on its own: order, line breaks and outer spaces."""
    value = fields.get(name, "")
    texts = [value] if isinstance(value, str) else value
    return sorted("\n".join(text.strip().splitlines()) for text in texts if text.strip())
