"""A condition as a sentence, in the form's own labels and the reader's language."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import reduce
from typing import Any

from api.console.language import N_
from api.console.visits import GuestVisit
from ntf.conditions import clauses
from ntf.conditions.clauses import Clause, Comparison, Measure, Rule, Subject
from ntf.conditions.clauses.model import TAKES_A_LIST, TAKES_NOTHING
from ntf.phrases import Phrase
from ntf.schemas import same

# A longer formula is refused on saving, and is not worth parsing before that.
MAX_LENGTH = 1000

_SKIPPED = re.compile(r"The condition `(.+)` is false", re.DOTALL)

# Each is whole, since languages differ in where the value stands.
_CLAUSES = {
    Comparison.IS: N_("%(field)s is %(value)s"),
    Comparison.IS_NOT: N_("%(field)s is not %(value)s"),
    Comparison.MORE: N_("%(field)s is more than %(value)s"),
    Comparison.AT_LEAST: N_("%(field)s is at least %(value)s"),
    Comparison.LESS: N_("%(field)s is less than %(value)s"),
    Comparison.AT_MOST: N_("%(field)s is at most %(value)s"),
    Comparison.ONE_OF: N_("%(field)s is one of %(value)s"),
    Comparison.NONE_OF: N_("%(field)s is none of %(value)s"),
    Comparison.CONTAINS: N_("%(field)s contains %(value)s"),
    Comparison.LACKS: N_("%(field)s does not contain %(value)s"),
    Comparison.FILLED: N_("%(field)s is filled in"),
    Comparison.EMPTY: N_("%(field)s is left empty"),
}
_OF_DATES = _CLAUSES | {
    Comparison.MORE: N_("%(field)s is after %(value)s"),
    Comparison.AT_LEAST: N_("%(field)s is on or after %(value)s"),
    Comparison.LESS: N_("%(field)s is before %(value)s"),
    Comparison.AT_MOST: N_("%(field)s is on or before %(value)s"),
}
_MEASURES = {
    Measure.TOTAL: N_("Total %(column)s of %(table)s"),
    Measure.COUNT: N_("Number of lines in %(table)s"),
    Measure.ANY_LINE: N_("%(column)s on some line of %(table)s"),
}
_JOINS = {"all": N_("%(one)s and %(other)s"), "any": N_("%(one)s or %(other)s")}


@dataclass(frozen=True)
class ConditionWords:
    """For conditions on these subjects. Load the names of `people` before asking for sentences."""

    visit: GuestVisit
    subjects: Sequence[Subject]
    whole: str = "context"

    def rule(self, source: str) -> Rule | None:
        fits = len(source) <= MAX_LENGTH
        return clauses.read(source, self.subjects, self.whole) if fits else None

    def sentence(self, source: str) -> str | None:
        """None for a formula that clauses cannot say."""
        rule = self.rule(source)
        return self.of_rule(rule) if rule else None

    def say(self, source: str) -> str:
        return self.sentence(source) or source

    def people(self, sources: Iterable[str | None]) -> list[str]:
        rules = filter(None, (self.rule(source) for source in sources if source))
        found = (clause for rule in rules for clause in rule.clauses)
        return [clause.value for clause in found if clause.subject.kind == "person"]

    def of_rule(self, rule: Rule) -> str:
        def join(one: str, other: str) -> str:
            return self.visit.gettext(_JOINS[rule.join], one=one, other=other)

        return reduce(join, map(self._clause, rule.clauses))

    def label(self, subject: Subject) -> str:
        if subject.measure is None:
            return subject.label
        column = subject.column.label if subject.column else ""
        return self.visit.gettext(_MEASURES[subject.measure], table=subject.label, column=column)

    def _clause(self, clause: Clause) -> str:
        subject, comparison = clause.subject, clause.comparison
        values = clause.value if comparison in TAKES_A_LIST else [clause.value]
        shown = [] if comparison in TAKES_NOTHING else [self._value(subject, v) for v in values]
        template = (_OF_DATES if subject.kind == "date" else _CLAUSES)[comparison]
        said = self.visit.gettext(template, field=self.label(subject), value=", ".join(shown))
        if shown and Comparison.EMPTY in subject.comparisons and clause.holds_when_empty:
            return self.visit.gettext("%(clause)s (or is left empty)", clause=said)
        return said

    def _value(self, subject: Subject, value: Any) -> str:
        formats = self.visit.formats
        match subject.kind:
            case "number":
                return formats.money(value) if subject.is_money else formats.number(value)
            case "boolean":
                return self.visit.gettext("Yes") if value else self.visit.gettext("No")
            case "person":
                return self.visit.name(value)
            case "date":
                with suppress(
                    ValueError
                ):  # Such as 31 February, which still has its place in order.
                    return formats.day(date.fromisoformat(value))
        label = next((label for choice, label in subject.choices if same(choice, value)), value)
        return f"“{label}”"


def group_amount(visit: GuestVisit) -> Subject:
    return Subject(("group", "amount"), visit.gettext("The group's total"), "number", is_money=True)


def skip_reason(stored: str) -> str:
    """Finds the condition again in a reason of which only the English was kept."""
    if isinstance(stored, Phrase) or not (found := _SKIPPED.fullmatch(stored)):
        return stored
    return Phrase("The condition `%(condition)s` is false", condition=found[1])
