"""The condition builder's state: rows of field, comparison and value, or else a formula.

The condition's own field always posts its CEL. The builder's fields, its buttons among them, are
posted beside it, so an editor works wherever a form puts it.
"""

import math
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from api.console.admin.nesting import rows
from api.console.language import N_
from api.console.visits import PersonVisit
from api.console.wording.conditions import ConditionWords
from ntf.conditions import clauses
from ntf.conditions.clauses import Clause, Comparison, Rule, Subject
from ntf.conditions.clauses.model import TAKES_A_LIST, TAKES_NOTHING, Join
from ntf.conditions.fit import guards_as_much
from ntf.directory.names import names_of
from ntf.errors import Invalid
from ntf.forms.fields import text_of

MAX_ROWS = 20

_COMPARISONS = {
    Comparison.IS: N_("is"),
    Comparison.IS_NOT: N_("is not"),
    Comparison.MORE: N_("is more than"),
    Comparison.AT_LEAST: N_("is at least"),
    Comparison.LESS: N_("is less than"),
    Comparison.AT_MOST: N_("is at most"),
    Comparison.ONE_OF: N_("is one of"),
    Comparison.NONE_OF: N_("is none of"),
    Comparison.CONTAINS: N_("contains"),
    Comparison.LACKS: N_("does not contain"),
    Comparison.FILLED: N_("is filled in"),
    Comparison.EMPTY: N_("is left empty"),
}
_OF_DATES = _COMPARISONS | {
    Comparison.MORE: N_("is after"),
    Comparison.AT_LEAST: N_("is on or after"),
    Comparison.LESS: N_("is before"),
    Comparison.AT_MOST: N_("is on or before"),
}
_NO_VALUE = {
    "text": N_("Fill this in."),
    "number": N_("Enter a number."),
    "date": N_("Choose a date."),
    "person": N_("Choose a person from the list."),
}
_NO_CHOICE = N_("Choose from the list.")


@dataclass(frozen=True)
class Row:
    """One clause, as typed."""

    subject: Subject | None = None
    comparison: str = ""
    value: str = ""
    ticked: tuple[str, ...] = ()

    @classmethod
    def of(cls, clause: Clause) -> Self:
        subject, comparison, value = clause.subject, clause.comparison, clause.value
        if comparison in TAKES_A_LIST:
            return cls(subject, comparison, ticked=tuple(map(_as_posted, value)))
        return cls(subject, comparison, "" if value is None else _as_posted(value))

    @property
    def comparisons(self) -> dict[str, str]:
        if self.subject is None:
            return {}
        labels = _OF_DATES if self.subject.kind == "date" else _COMPARISONS
        return {comparison: labels[comparison] for comparison in self.subject.comparisons}

    @property
    def choices(self) -> list[tuple[str, str]]:
        offered = self.subject.choices if self.subject else ()
        return [(_as_posted(value), label) for value, label in offered]

    @property
    def clause(self) -> Clause | None:
        """None until it is whole."""
        if self.subject is None or self.comparison not in self.comparisons:
            return None
        comparison, value = Comparison(self.comparison), None
        if comparison in TAKES_A_LIST:
            value = [_value(self.subject, text) for text in self.ticked]
        elif comparison not in TAKES_NOTHING:
            value = _value(self.subject, self.value)
        clause = Clause(self.subject, comparison, value)
        return clause if clause.is_whole else None

    @property
    def person(self) -> str | None:
        clause = self.clause
        return clause.value if clause and clause.subject.kind == "person" else None

    def problem(self, people: Container[str]) -> tuple[str, str] | None:
        """The part at fault, and what to do about it."""
        if self.subject is None:
            return "subject", N_("Choose a field.")
        if self.comparison not in self.comparisons:
            return "comparison", _NO_CHOICE
        if self.clause and (self.person is None or self.person in people):
            return None
        part = "ticked" if self.comparison in TAKES_A_LIST else "value"
        return part, _NO_VALUE.get(self.subject.kind, _NO_CHOICE)


def _as_posted(value: Any) -> str:
    """A browser drops line breaks from a one-line field, and a form trims the rest."""
    return "".join(text_of(value).splitlines()).strip()


def _value(subject: Subject, text: str) -> Any:
    match subject.kind:
        case "number":
            return _number(text)
        case "boolean":
            return {"true": True, "false": False}.get(text)
        case "choice" | "choices":
            return next((value for value, _ in subject.choices if _as_posted(value) == text), None)
    return text


def _number(text: str) -> float | None:
    try:
        number = float(text)
        return int(text) if math.isfinite(number) and text.lstrip("-").isdecimal() else number
    except ValueError:
        return None


@dataclass
class ConditionEditor:
    words: ConditionWords
    source: str = ""  # The formula, or what the rows were first read from.
    is_formula: bool = False
    join: Join = "all"
    rows: list[Row] = field(default_factory=list)
    pressed: str | None = None  # Which of its buttons posted the form.

    @classmethod
    def of(cls, words: ConditionWords, source: str) -> Self:
        """As rows, if they can say exactly the same."""
        if not source:
            return cls(words)
        rule = words.rule(source)
        if rule and all(Row.of(clause).clause == clause for clause in rule.clauses):
            return cls(words, source, False, rule.join, list(map(Row.of, rule.clauses)))
        return cls(words, source, is_formula=True)

    @classmethod
    def posted(cls, words: ConditionWords, source: str, fields: Mapping[str, Any]) -> Self:
        """With its button applied. A row that was left blank posts nothing, and so is dropped."""
        pressed = fields.get("do")
        if fields.get("as") == "rows":
            editor = cls(words, source, join="any" if fields.get("join") == "any" else "all")
            for row in rows(fields, "rows"):
                if "remove" in row:
                    pressed = "remove"
                else:
                    editor.rows.append(editor._row(row))
        elif fields.get("as") == "formula" and pressed != "rows":
            editor = cls(words, source, is_formula=True)
        else:
            editor = cls.of(words, source)
        if pressed == "add" and not words.subjects:
            editor = cls(words, source, is_formula=True)
        elif pressed == "add":
            editor.rows.append(Row())
        elif pressed == "formula" and editor.is_whole:
            editor = cls(words, editor.written or "", is_formula=True)
        editor.pressed = pressed
        return editor

    def _row(self, posted: Mapping[str, Any]) -> Row:
        subject = next((s for s in self.words.subjects if s.key == posted.get("subject")), None)
        comparison, value = (str(posted.get(name, "")) for name in ("comparison", "value"))
        return Row(subject, comparison, value, tuple(map(str, posted.get("ticked", ()))))

    @property
    def is_whole(self) -> bool:
        return all(row.clause for row in self.rows)

    @property
    def has_room(self) -> bool:
        return len(self.rows) < MAX_ROWS

    @property
    def blanks(self) -> list[Row]:
        """What a row becomes when each field is chosen, or none."""
        return [Row(), *map(Row, self.words.subjects)]

    @property
    def rule(self) -> Rule | None:
        """Of the rows that are whole."""
        whole = tuple(clause for row in self.rows if (clause := row.clause))
        return Rule(self.join if len(whole) > 1 else "all", whole) if whole else None

    @property
    def written(self) -> str | None:
        """Rows that nobody changed keep their author's text, unless it lacks a guard."""
        if self.is_formula:
            return self.source or None
        if (rule := self.rule) is None:
            return None
        fresh = clauses.write(rule, self.words.whole)
        unchanged = self.source and self.words.rule(self.source) == rule
        return self.source if unchanged and guards_as_much(self.source, fresh) else fresh

    @property
    def people(self) -> list[str]:
        named = [row.person for row in self.rows if row.person]
        return self.words.people([self.source]) if self.is_formula else named

    def problems(self, people: Container[str]) -> Iterator[tuple[str, str]]:
        """By the field's name within the editor. `people` are those who exist."""
        for number, row in enumerate(self.rows):
            if problem := row.problem(people):
                yield f"rows.{number}.{problem[0]}", self.words.visit.translate(problem[1])


# By the start of their fields' names, such as `steps.0.`.
Editors = Mapping[str, ConditionEditor]


async def require_finished(visit: PersonVisit, editors: Editors) -> None:
    """After a builder's own button, only rows that a formula would lose are mistakes."""
    if any(editor.pressed for editor in editors.values()):
        editors = {at: editor for at, editor in editors.items() if editor.pressed == "formula"}
    async with visit.tx() as tx:
        people = await names_of(tx, (p for editor in editors.values() for p in editor.people))
    errors = [
        {"field": f"{at}when.{name}", "message": message}
        for at, editor in editors.items()
        for name, message in editor.problems(people)
    ]
    if errors:
        raise Invalid(visit.gettext("A condition is not finished."), errors=errors)
