"""What a step's condition can read: the form, the requester, and the step's group of lines."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from api.console.visits import GuestVisit
from api.console.wording.conditions import ConditionWords, group_amount
from api.console.wording.words import arguments_of
from ntf.approvals.chains import Chain, Lines
from ntf.conditions.clauses import Rule, Subject, subjects_of
from ntf.conditions.clauses.model import LINE, Kind
from ntf.db import Tx
from ntf.directory import queries
from ntf.directory.fields.attributes import Fields

_KINDS: dict[str, Kind] = {
    "TEXT": "text",
    "NUMBER": "number",
    "BOOLEAN": "boolean",
    "DATE": "date",
    "PERSON": "person",
}
_GUARDS_REQUESTER = re.compile(r"has\(\s*requester\b")


class _StepConditions(ConditionWords):
    def rule(self, source: str) -> Rule | None:
        """Rows refuse a requester who lacks a value, so a formula that allows for one stays."""
        return None if _GUARDS_REQUESTER.search(source) else super().rule(source)


@dataclass(frozen=True)
class StepSubjects:
    visit: GuestVisit
    schema: Mapping[str, Any] = field(default_factory=dict)
    lines: Lines | None = None
    person_fields: Fields = field(default_factory=dict)
    sees_requester: bool = True  # Otherwise `requester` is a field of the form.

    @classmethod
    async def read(
        cls, visit: GuestVisit, tx: Tx, schema: Mapping[str, Any], lines: Lines | None, chain: Chain
    ) -> Self:
        is_field = chain.requester_is_field(schema)
        return cls(visit, schema, lines, await queries.declared_fields(tx), not is_field)

    def conditions(self, per: object = None) -> ConditionWords:
        """For a step that groups its lines by `per`, or that does not."""
        subjects = [*self._of_form, *self._of_requester]
        if per:
            subjects = [s for s in subjects if s.path[0] != "group"] + self._of_group(per)
        return _StepConditions(self.visit, subjects)

    def word_reasons(self, chain: Chain, reasons: Iterable[str | None]) -> list[str]:
        """Makes the page word the conditions in these reasons. Gives the people whom they name."""
        pers = {step.condition: step.per for step in chain.flat}
        sources = {source for reason in reasons for source in arguments_of(reason, "condition")}

        def words(source: str) -> ConditionWords:
            # After a move, the timeline has conditions of another chain, which may have had groups.
            return self.conditions(pers.get(source, self.lines is not None))

        self.visit.labellers["condition"] = lambda source: words(source).say(source)
        return [person for source in sources for person in words(source).people([source])]

    @cached_property
    def _of_form(self) -> list[Subject]:
        return subjects_of(self.schema)

    @cached_property
    def _of_requester(self) -> list[Subject]:
        def subject(label: str, kind: Kind, *path: str) -> Subject:
            label = self.visit.gettext("The requester's %(field)s", field=label)
            return Subject(("requester", *path), label, kind)

        if not self.sees_requester:
            return []
        say = self.visit.gettext
        return [
            Subject(("requester", "id"), say("Requester"), "person"),
            Subject(("requester", "department"), say("The requester's department"), "text"),
            Subject(("requester", "location"), say("The requester's location"), "text"),
            *(
                subject(one.label, _KINDS[one.type], "attributes", one.key)
                for one in self.person_fields.values()
            ),
        ]

    def _of_group(self, per: object) -> list[Subject]:
        return [group_amount(self.visit), self._group_key(per)]

    def _group_key(self, per: object) -> Subject:
        table = self.lines and (self.lines.field,)
        columns = (s.column for s in self._of_form if s.path == table and s.column)
        if column := next((c for c in columns if c.path == (LINE, per)), None):
            label = self.visit.gettext("The group's %(field)s", field=column.label)
            return Subject(("group", "key"), label, column.kind, column.choices)
        return Subject(("group", "key"), self.visit.gettext("What the group's lines share"), "text")
