"""What a chain's expressions give for one request."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from ntf import conditions
from ntf.approvals.chains import Lines, Step
from ntf.approvals.rules.facts import Facts
from ntf.approvals.rules.routing.lines import Line, group_lines, read_lines
from ntf.approvals.rules.state import Group, Instance
from ntf.conditions import Wanted
from ntf.errors import Invalid
from ntf.phrases import Phrase
from ntf.values import amounts


def _is_people(value: Any) -> bool:
    return all(isinstance(one, str | None) for one in (value if type(value) is list else [value]))


_KEY = Wanted(Phrase("text"), lambda value: isinstance(value, str | None))
# By the resolver's argument.
_WANTED = {
    "people": Wanted(Phrase("a person's id, or a list of them"), _is_people),
    "department": _KEY,
    "project": _KEY,
    "amount": Wanted(Phrase("a number"), amounts.is_number),
}


@dataclass(frozen=True)
class Filing:
    """One revision of a request, as far as routing depends on it."""

    requester: str
    context: Mapping[str, Any]
    lines: Lines | None = None
    sees_requester: bool = False  # Its expressions read `requester`, and that is the person.

    @classmethod
    def of(cls, instance: Instance) -> Self:
        return cls(instance.requester, instance.context, instance.lines, instance.sees_requester)


class Expressions:
    """Each is worked out once. The engine asks ahead of the rules, where it can use a thread."""

    def __init__(self, facts: Facts, filing: Filing) -> None:
        self._filing, self._person = filing, facts.people.get(filing.requester)
        self._groups: dict[str, dict[Group, list[Line]]] = {}
        self._values: dict[tuple[Any, ...], Any] = {}

    @classmethod
    def of(cls, facts: Facts, filing: Filing) -> "Expressions":
        # What is kept holds the context, so no other object can take its id.
        key = (filing.sees_requester and filing.requester, id(filing.context), filing.lines)
        if key not in facts.worked_out:
            facts.worked_out[key] = cls(facts, filing)
        found: Expressions = facts.worked_out[key]
        return found

    @cached_property
    def lines(self) -> list[Line]:
        filing = self._filing
        return read_lines(filing.lines, filing.context) if filing.lines else []

    def groups(self, per: str) -> dict[Group, list[Line]]:
        if per not in self._groups:
            assert self._filing.lines
            self._groups[per] = group_lines(self._filing.lines, self.lines, per)
        return self._groups[per]

    def holds(self, step: Step, group: Group | None) -> bool:
        if step.condition is None:
            return True
        context, given = self._filing.context, self._given(step, group)
        if group:
            return bool(conditions.value_of(step.condition, conditions.TRUTH, context, given))
        return conditions.evaluate(step.condition, context, given=given)

    def value(self, step: Step, group: Group | None, argument: str, source: str) -> Any:
        key = (step.per, group, argument, source)
        if key not in self._values:
            try:
                self._values[key] = conditions.value_of(
                    source, _WANTED[argument], self._filing.context, self._given(step, group)
                )
            except Invalid as error:
                self._values[key] = error
        if isinstance(found := self._values[key], Invalid):
            raise found
        return found

    def names(self, step: Step, group: Group | None, argument: str, source: str) -> list[str]:
        """The people, the department or the project that an expression gives."""
        value = self.value(step, group, argument, source)
        return list(dict.fromkeys(filter(None, value if isinstance(value, list) else [value])))

    def _given(self, step: Step, group: Group | None) -> dict[str, Any]:
        given: dict[str, Any] = {}
        if (person := self._person) and self._filing.sees_requester:
            # What is not set is left out, so that `has` can ask after it.
            placed = {"department": person.department, "location": person.location}
            given["requester"] = {"id": person.id, "attributes": dict(person.attributes)}
            given["requester"] |= {name: value for name, value in placed.items() if value}
        if step.per and group:
            lines = [line.fields for line in self.groups(step.per)[group]]
            given["group"] = {"key": group.key, "amount": group.amount, "lines": lines}
        return given
