"""Equality, membership and order. Where CEL finds unlike types unequal, these refuse."""

import operator
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import Any

from ntf.limits import budget

TEXT, NUMBER, NULL = "text", "a number", "null"
KINDS = {
    type(None): NULL,
    bool: "true or false",
    int: NUMBER,
    float: NUMBER,
    str: TEXT,
    bytes: "bytes",
    list: "a list",
    dict: "an object",
    datetime: "a timestamp",
    timedelta: "a duration",
}
ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

_TIME = r"\d\d:\d\d(:\d\d([.,]\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?"
_ISO = re.compile(
    rf"(?P<moment>\d{{4}}-\d\d-\d\d[T ]{_TIME})|(?P<day>\d{{4}}-\d\d-\d\d)|(?P<time>{_TIME})"
    r"|(?P<month>\d{4}-(0[1-9]|1[0-2]))|(?P<week>\d{4}-W[0-5]\d(-[1-7])?)",
    re.ASCII,
)


class Unlike(Exception):
    """The kinds of the two sides, and for lists and objects, where in each they differ."""

    def __init__(self, left: str, right: str, inside: tuple[tuple[Any, ...], ...] = ((), ())):
        self.kinds, self.inside = (left, right), inside


class Unordered(Exception):
    """The two sides are alike, but neither comes first."""


def kind(value: Any) -> str:
    return KINDS[type(value)]


def equal(left: Any, right: Any, at: tuple[Any, ...] = ()) -> bool:
    if kind(left) != kind(right):
        raise Unlike(kind(left), kind(right), (at, at))
    if isinstance(left, list):
        shared: Any = range(min(len(left), len(right)))
    elif isinstance(left, dict):
        if left and right and (unlike := _kinds(left) - _kinds(right)):
            raise Unlike(f"keyed by {min(unlike)}", f"keyed by {min(_kinds(right))}", (at, at))
        shared = [key for key in left if key in right]
    else:
        return bool(left == right)
    budget.check()
    # Every pair is looked at, so that a difference early on hides no unlike pair after it.
    same = [equal(left[key], right[key], (*at, key)) for key in shared]
    return all(same) and len(left) == len(right) == len(same)


def is_in(value: Any, items: list[Any] | dict[Any, Any]) -> bool:
    """An item that is null is a gap in the list, and no fault."""
    kinds = _kinds(items)
    if value is None and NULL in kinds:
        return True
    if isinstance(items, dict):
        if unlike := kinds - {kind(value)}:
            raise Unlike(kind(value), min(unlike))
        return bool(items) and value in items
    if kinds <= {kind(value), NULL} and not isinstance(value, list | dict):
        return value in items
    found = False
    for index, item in enumerate(items):
        try:
            found |= item is not None and equal(value, item)
        except Unlike as error:
            raise Unlike(*error.kinds, (error.inside[0], (index, *error.inside[1]))) from None
    return found


def in_order(sign: str, left: Any, right: Any) -> bool:
    if kind(left) != kind(right):
        raise Unlike(kind(left), kind(right))
    if isinstance(left, str):
        left, right = _as_times(left, right)
    elif left is None or isinstance(left, list | dict):
        raise Unordered
    return ORDERINGS[sign](left, right)


def iso_form(text: str) -> str | None:
    """Which of ISO 8601's forms the text has. Those without separators look like numbers."""
    form = (found := _ISO.fullmatch(text.upper())) and found.lastgroup
    try:
        if form in _READERS:
            _READERS[form](text.upper())
    except ValueError:
        return None
    return form


_READERS: dict[str | None, Callable[[str], Any]] = {
    "moment": datetime.fromisoformat,
    "day": date.fromisoformat,
    "time": time.fromisoformat,
}


def _as_times(left: str, right: str) -> tuple[Any, Any]:
    forms = {iso_form(left), iso_form(right)}
    if forms in ({"moment"}, {"time"}):
        first, second = map(_READERS[forms.pop()], (left.upper(), right.upper()))
        if first.tzinfo and second.tzinfo:
            return first, second
        return first.replace(tzinfo=None), second.replace(tzinfo=None)
    if forms <= {"moment", "day", "month"} or forms == {"week"}:
        return left, right
    raise Unordered


def _kinds(items: list[Any] | dict[Any, Any]) -> set[str]:
    return {KINDS[found] for found in set(map(type, items))}
