"""A request's lines as its pages show them: whose share each is, what was cut, and cutting."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from api.console.context_fields import Field, Table, read_amount, shown
from api.console.posting.forms import Form
from api.console.visits import GuestVisit
from ntf.approvals.chains import Chain, Lines
from ntf.approvals.commands import Cut
from ntf.approvals.models import InboxTask, InstanceView, TimelineEntry
from ntf.approvals.rules.routing.lines import Line, read_lines
from ntf.approvals.rules.state import ApprovedLine, Group, LineId
from ntf.errors import Invalid
from ntf.forms.fields import text_of
from ntf.values import amounts
from ntf.values.amounts import Number

_NAMING_CELLS = 2
# By a line's place in the list: its id, and what its box held when the page was drawn.
_DRAWN = TypeAdapter(dict[int, tuple[LineId, Number]])


class CutLine(NamedTuple):
    name: str
    claimed: Number
    approved: Number


class Box(NamedTuple):
    """For the amount of a line that an approver may cut."""

    place: int
    name: str
    line: ApprovedLine


def group_name(
    visit: GuestVisit, fields: Sequence[Field], lines: Lines | None, per: str | None, group: Group
) -> str:
    """As the lines' own column writes it, such as a choice's label or a person's name."""
    column = next((one for one in _columns(fields, lines) if one.path == (per,)), None)
    return shown(visit, column, group.key) if column else text_of(group.key)


def per_of(chain: Chain, step_id: str | None) -> str | None:
    return next((step.per for step in chain.flat if step.id == step_id), None)


def _columns(fields: Sequence[Field], lines: Lines | None) -> Sequence[Field]:
    return next((one.columns for one in fields if lines and one.path == (lines.field,)), ())


@dataclass(frozen=True)
class ShownLines:
    """Of any request. One whose type declares no lines simply has none."""

    visit: GuestVisit
    instance: InstanceView
    chain: Chain
    fields: Sequence[Field]

    @property
    def claimed(self) -> Number:
        return amounts.total(line.claimed for line in self.instance.approved_lines or ())

    @property
    def cuts(self) -> list[TimelineEntry]:
        """The approvals whose cuts stand."""
        instance = self.instance
        timeline = instance.timeline if instance.approved_lines else ()
        return [entry for entry in timeline if entry.lines and entry.revision == instance.revision]

    def cut_in(self, entry: TimelineEntry) -> list[CutLine]:
        """Named as in the revision that was cut."""
        begun = (e for e in self.instance.timeline if e.revision == entry.revision and e.context)
        context = next((e.context for e in begun), None) or {}
        names = {line.id: self._name(place, line) for place, line in self._lines(context)}
        return [
            CutLine(names.get(line.id, str(line.id)), line.claimed, line.approved)
            for line in entry.lines or ()
        ]

    def group_name(self, step_id: str | None, group: Group) -> str:
        per = per_of(self.chain, step_id)
        return group_name(self.visit, self.fields, self.instance.lines, per, group)

    def share(self, task: InboxTask | None) -> list[int]:
        """The places of the lines in a task's group."""
        if not (task and task.group and task.per and task.revision == self.instance.revision):
            return []
        lines = self._lines(self.instance.context)
        return [place for place, line in lines if line.fields.get(task.per) == task.group.key]

    def with_cuts(self, table: Table) -> Table:
        """The table of the lines, with a column for what is left of each."""
        standing, money = self.instance.approved_lines or (), self.visit.formats.money
        if not self.cuts or len(standing) != len(table.lines):
            return table
        schema = {"type": "number", "format": "money"}
        column = Field((), self.visit.gettext("After cuts"), schema, False)
        return Table(
            (*table.columns, column),
            [[*row, money(line.approved)] for row, line in zip(table.lines, standing, strict=True)],
            [*table.totals, money(self.instance.approved_amount or 0)],
        )

    def boxes(self, task: InboxTask) -> list[Box]:
        standing = {line.id: line for line in self.instance.approved_lines or ()}
        share = set(self.share(task))
        return [
            Box(place, self._name(place, line), standing[line.id])
            for place, line in (self._lines(self.instance.context) if task.can_cut else ())
            if (place in share or not task.group) and standing[line.id].approved > 0
        ]

    def standing(self, task: InboxTask) -> Number:
        """What the task would approve with no further cut."""
        lines, share = self.instance.approved_lines or (), set(self.share(task))
        own = (line for place, line in enumerate(lines) if place in share or not task.group)
        return amounts.total(line.approved for line in own)

    @staticmethod
    def drawn(boxes: Sequence[Box]) -> str:
        return json.dumps({box.place: (box.line.id, box.line.approved) for box in boxes})

    def _lines(self, context: Mapping[str, Any]) -> list[tuple[int, Line]]:
        if declared := self.instance.lines:
            with suppress(Invalid):  # An erased request has no lines left.
                return list(enumerate(read_lines(declared, context)))
        return []

    def _name(self, place: int, line: Line) -> str:
        """Its number and its first words, since an id may mean nothing to a reader."""
        declared = self.instance.lines
        assert declared
        columns = [c for c in _columns(self.fields, declared) if c.path != (declared.amount,)]
        columns = [column for column in columns if not column.holds_files]
        columns.sort(key=lambda column: column.path == (declared.id,))
        texts = (shown(self.visit, column, column.value_in(line.fields)) for column in columns)
        words = [text[:80] for text in texts if text][:_NAMING_CELLS]
        return f"{place + 1}. {' · '.join(words)}".strip()


def read_cuts(visit: GuestVisit) -> dict[str, Cut]:
    """By the name of its box. One left alone is no cut, even if a colleague has cut it since."""
    form, cuts, problems = visit.form, {}, {}
    try:
        drawn = _DRAWN.validate_json(form.get("_lines") or "{}")
    except ValidationError:
        raise Invalid("This form is damaged. Reload its page and try again.") from None
    untouched = []
    for place, (id, most) in drawn.items():
        name = f"cut.{place}"
        bounds = visit.gettext("Enter 0 to %(amount)s.", amount=visit.formats.money(most))
        try:
            same = form.get(name) == text_of(most)
            amount = most if same else read_amount(visit, form.get(name))
        except Invalid as error:
            problems[name] = error.message
        except ValueError:
            problems[name] = bounds
        else:
            if amount == most:
                untouched.append(name)
            elif 0 <= amount < most:
                cuts[name] = Cut.parse({"id": id, "amount": amount})
            else:
                problems[name] = bounds
    form.replace({name: [] for name in untouched})
    if (cuts or problems) and not form.get("comment"):
        problems["comment"] = visit.gettext("Say why you cut. The requester is told.")
    if problems:
        errors = [{"field": name, "message": why} for name, why in problems.items()]
        raise Invalid(" ".join(dict.fromkeys(problems.values())), errors=errors)
    return cuts


def typed_amounts(form: Form) -> dict[int, str]:
    """By line number, what was changed in the boxes, for a page that no longer has them."""
    with suppress(ValidationError):
        drawn = _DRAWN.validate_json(form.get("_lines") or "{}")
        boxes = ((place, form.get(f"cut.{place}"), most) for place, (_, most) in drawn.items())
        return {place + 1: text for place, text, most in boxes if text not in ("", text_of(most))}
    return {}


def beside_their_boxes(error: Invalid, cuts: Mapping[str, Cut]) -> None:
    """The rules number the cuts that they were given, and the form numbers the lines."""
    boxes = {f"lines.{index}": name for index, name in enumerate(cuts)}
    for problem in error.details.get("errors", ()):
        problem["field"] = boxes.get(problem["field"].rpartition(".")[0], problem["field"])
