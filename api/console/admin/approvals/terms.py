"""What a type's chain can refer to, in the labels of its form and of the person fields."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from api.console import request_details
from api.console.conditions import MAX_LENGTH, ConditionWords, group_amount
from api.console.visits import GuestVisit, PersonVisit
from ntf.approvals.chains import Chain, Lines
from ntf.approvals.setup.request_types import RequestType
from ntf.conditions.clauses import Measure, Rule, Subject, expression_for, subjects_of
from ntf.conditions.clauses.model import LINE, Kind
from ntf.conditions.fields import paths_read
from ntf.conditions.parser import parse
from ntf.directory import queries
from ntf.directory.attributes import Fields
from ntf.directory.names import names_of
from ntf.forms import FormField, read_form

Options = dict[str, str]  # Labels, by what the chain says.

_KINDS: dict[str, Kind] = {
    "TEXT": "text",
    "NUMBER": "number",
    "BOOLEAN": "boolean",
    "DATE": "date",
    "PERSON": "person",
}
_NUMBERS = ("number", "money")
_GUARDS_REQUESTER = re.compile(r"has\(\s*requester\b")


class _StepConditions(ConditionWords):
    def rule(self, source: str) -> Rule | None:
        """Rows refuse a requester who lacks a value, so a formula that allows for one stays."""
        return None if _GUARDS_REQUESTER.search(source) else super().rule(source)


@dataclass(frozen=True)
class Terms:
    visit: GuestVisit
    schema: Mapping[str, Any] = field(default_factory=dict)
    lines: Lines | None = None
    person_fields: Fields = field(default_factory=dict)
    sees_requester: bool = True  # Otherwise `requester` is a field of the form.

    @classmethod
    async def load(cls, visit: PersonVisit, type: RequestType, *chains: Chain) -> Self:
        """For the first chain. It also loads the names of those whom any of them mentions."""
        async with visit.tx() as tx:
            schema = await request_details.schema_of(tx, type)
            is_field = "requester" in schema.get("properties", ())
            sees = not is_field and chains[0].requester_means != "FIELD"
            terms = cls(visit, schema, type.lines, await queries.declared_fields(tx), sees)
            named: list[str] = []
            for step in (step for chain in chains for step in chain.flat):
                named += terms.conditions(step.per).people([step.condition])
                named += (person for _, given in step.arguments() for person in given.named)
            visit.names |= await names_of(tx, named)
        return terms

    def conditions(self, per: object = None) -> ConditionWords:
        """For a step that groups its lines by `per`, or that does not."""
        subjects = [*self._of_form, *self._of_requester]
        if per:
            subjects = [s for s in subjects if s.path[0] != "group"] + self._of_group(per)
        return _StepConditions(self.visit, subjects)

    def expressions(self, argument: str, per: object = None) -> Options:
        """What a resolver's argument can be without a formula."""
        words = self.conditions(per)
        if argument == "amount":
            total = self.lines and (self.lines.field, LINE, self.lines.amount)
            fitting = [
                s
                for s in self._of_form
                if s.measure is not Measure.ANY_LINE
                and (s.is_money or (s.column and (*s.path, *s.column.path) == total))
            ]
            of_group = group_amount(self.visit)
        else:
            kinds = ("person",) if argument == "people" else ("text", "choice")
            own = [s for s in self._of_requester if s.path[1] == "attributes"]
            fitting = [s for s in own + self._of_form if s.kind in kinds and not s.measure]
            of_group = self._group_key(per)
        return {expression_for(s): words.label(s) for s in fitting + [of_group] * bool(self.lines)}

    def requester_decides(self, source: str) -> bool:
        """Whether an expression reads anything that is typed into the request."""
        try:
            paths = paths_read(parse(source)) if len(source) <= MAX_LENGTH else []
        except ValueError:
            return False
        return any(path[0] != "requester" or not self.sees_requester for path in paths)

    @property
    def limit_fields(self) -> Options:
        fields = self.person_fields.values()
        return {one.key: one.label for one in fields if one.type in ("TEXT", "NUMBER")}

    @property
    def groupings(self) -> Options:
        """The fields of a line that can name its group."""
        kinds = ("text", "choice", "person", "number", "yes_no", "date", "email")
        taken = (self.lines.id, self.lines.amount) if self.lines else ()
        return {c.key: c.label for c in self._columns if c.kind in kinds and c.key not in taken}

    def editable(self, *, numbers: bool = False) -> Options:
        """The fields that `keep_approval` can name."""
        found = dict(_every_field(read_form(self.schema)))
        if numbers:
            return {key: label for key, (label, kind) in found.items() if kind in _NUMBERS}
        labels = {key: label for key, (label, _) in found.items()}
        return labels | {"note": labels.get("note") or self.visit.gettext("Note")}

    def group_name(self, per: object, key: object) -> str:
        subject = self._group_key(per)
        if subject.kind == "person":
            return self.visit.name(str(key))
        return next((label for value, label in subject.choices if value == key), str(key))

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

    @cached_property
    def _columns(self) -> Sequence[FormField]:
        table = self.lines and self.lines.field
        return next((one.columns for one in read_form(self.schema) if one.key == table), ())

    def _of_group(self, per: object) -> list[Subject]:
        return [group_amount(self.visit), self._group_key(per)]

    def _group_key(self, per: object) -> Subject:
        table = self.lines and (self.lines.field,)
        columns = (s.column for s in self._of_form if s.path == table and s.column)
        if column := next((c for c in columns if c.path == (LINE, per)), None):
            label = self.visit.gettext("The group's %(field)s", field=column.label)
            return Subject(("group", "key"), label, column.kind, column.choices)
        return Subject(("group", "key"), self.visit.gettext("What the group's lines share"), "text")


def _every_field(
    fields: Sequence[FormField], at: str = "", of: str = ""
) -> Iterator[tuple[str, tuple[str, str]]]:
    """By dotted key, the label and the kind."""
    for one in fields:
        yield at + one.key, (of + one.label, one.kind)
        yield from _every_field(one.columns, f"{at}{one.key}.", f"{of}{one.label}: ")
