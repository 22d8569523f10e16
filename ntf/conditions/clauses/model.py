"""A clause is a subject, a comparison and a value, as in "Days is more than 5"."""

import json
import math
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, Literal

from ntf.conditions.comparisons import ORDERINGS, iso_form
from ntf.schemas import same

Join = Literal["all", "any"]
Kind = Literal["text", "number", "date", "boolean", "choice", "choices", "person", "file"]
Path = tuple[str, ...]

# What a loop over a table calls each of its lines.
LINE = "line"


class Comparison(StrEnum):
    IS = auto()
    IS_NOT = auto()
    MORE = auto()
    AT_LEAST = auto()
    LESS = auto()
    AT_MOST = auto()
    ONE_OF = auto()
    NONE_OF = auto()
    CONTAINS = auto()
    LACKS = auto()
    FILLED = auto()
    EMPTY = auto()


class Measure(StrEnum):
    """What is asked of a table of lines."""

    TOTAL = auto()
    COUNT = auto()
    ANY_LINE = auto()


SIGNS = {
    Comparison.MORE: ">",
    Comparison.AT_LEAST: ">=",
    Comparison.LESS: "<",
    Comparison.AT_MOST: "<=",
    Comparison.IS: "==",
    Comparison.IS_NOT: "!=",
}
JOINS: dict[Join, str] = {"all": "&&", "any": "||"}
TAKES_A_LIST = (Comparison.ONE_OF, Comparison.NONE_OF)
TAKES_NOTHING = (Comparison.FILLED, Comparison.EMPTY)

_EQUALITY = (Comparison.IS, Comparison.IS_NOT)
_CONTAINING = (Comparison.CONTAINS, Comparison.LACKS)
_BY_KIND: dict[Kind, tuple[Comparison, ...]] = {
    "text": _EQUALITY + _CONTAINING,
    "number": tuple(SIGNS),
    "date": tuple(SIGNS),
    "boolean": (Comparison.IS,),
    "choice": _EQUALITY + TAKES_A_LIST,
    "choices": _CONTAINING,
    "person": _EQUALITY,
    "file": (),
}
_NEGATIVE = (Comparison.IS_NOT, Comparison.NONE_OF, Comparison.LACKS, Comparison.EMPTY)


@dataclass(frozen=True)
class Guard:
    """The test that a field is there, or else that it is not null."""

    path: Path
    null: bool = False


@dataclass(frozen=True)
class Subject:
    """Something that a clause can be about: a field, or a measure of a table."""

    path: Path
    label: str
    kind: Kind
    choices: tuple[tuple[Any, str], ...] = ()  # Each a value and its label.
    guards: tuple[Guard, ...] = ()  # What must pass before it can be read, outermost first.
    measure: Measure | None = None
    column: "Subject | None" = None  # Its path starts with LINE.
    is_money: bool = False

    @property
    def key(self) -> str:
        """Names it in a form."""
        names = (name if name.isidentifier() else json.dumps(name) for name in self.path)
        parts = [".".join(names), self.measure, self.column.key if self.column else None]
        return ":".join(filter(None, parts))

    @property
    def comparisons(self) -> tuple[Comparison, ...]:
        if self.measure is Measure.ANY_LINE and self.column:
            return self.column.comparisons
        # With nothing ticked, a list of choices is there all the same.
        may_be_empty = self.guards and not self.measure and self.kind != "choices"
        return _BY_KIND[self.kind] + (TAKES_NOTHING if may_be_empty else ())

    def takes(self, value: Any) -> bool:
        match self.kind:
            case "number":
                return type(value) in (int, float) and abs(value) < math.inf
            case "boolean":
                return isinstance(value, bool)
            case "date":
                return isinstance(value, str) and iso_form(value) == "day"
            case "choice" | "choices":
                return any(same(value, choice) for choice, _ in self.choices)
        return isinstance(value, str) and value != ""


@dataclass(frozen=True)
class Clause:
    subject: Subject
    comparison: Comparison
    value: Any = None

    @property
    def is_whole(self) -> bool:
        if self.comparison not in self.subject.comparisons:
            return False
        if self.comparison in TAKES_A_LIST:
            return bool(self.value) and all(map(self.subject.takes, self.value))
        return self.comparison in TAKES_NOTHING or self.subject.takes(self.value)

    @property
    def holds_when_empty(self) -> bool:
        """An empty field is not anything, and contains nothing. A table left out has no lines."""
        if self.subject.measure is None:
            return self.comparison in _NEGATIVE
        if self.subject.measure is Measure.ANY_LINE:
            return False
        sign = SIGNS[self.comparison]
        if sign in ORDERINGS:
            return ORDERINGS[sign](0, self.value)
        return (self.value == 0) is (sign == "==")


@dataclass(frozen=True)
class Rule:
    join: Join
    clauses: tuple[Clause, ...]
