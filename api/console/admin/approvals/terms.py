"""What a type's chain can refer to, in the labels of its form and of the person fields."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Self

from api.console import request_details
from api.console.visits import PersonVisit
from api.console.wording.conditions import MAX_LENGTH, group_amount
from api.console.wording.step_subjects import StepSubjects
from ntf.approvals.chains import Chain
from ntf.approvals.setup.request_types import RequestType
from ntf.conditions.clauses import Measure, expression_for
from ntf.conditions.clauses.model import LINE
from ntf.conditions.fields import paths_read
from ntf.conditions.parser import parse
from ntf.directory.names import names_of
from ntf.forms import FormField, read_form

Options = dict[str, str]  # Labels, by what the chain says.

_NUMBERS = ("number", "money")


class Terms(StepSubjects):
    @classmethod
    async def load(cls, visit: PersonVisit, type: RequestType, *chains: Chain) -> Self:
        """For the first chain. It also loads the names of those whom any of them mentions."""
        async with visit.tx() as tx:
            schema = await request_details.schema_of(tx, type)
            terms = await cls.read(visit, tx, schema, type.lines, chains[0])
            named: list[str] = []
            for step in (step for chain in chains for step in chain.flat):
                named += terms.conditions(step.per).people([step.condition])
                named += (person for _, given in step.arguments() for person in given.named)
            visit.names |= await names_of(tx, named)
        return terms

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
    def _columns(self) -> Sequence[FormField]:
        table = self.lines and self.lines.field
        return next((one.columns for one in read_form(self.schema) if one.key == table), ())


def _every_field(
    fields: Sequence[FormField], at: str = "", of: str = ""
) -> Iterator[tuple[str, tuple[str, str]]]:
    """By dotted key, the label and the kind."""
    for one in fields:
        yield at + one.key, (of + one.label, one.kind)
        yield from _every_field(one.columns, f"{at}{one.key}.", f"{of}{one.label}: ")
