"""The rows of the form builder: fields as someone types them, before they have keys."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count

from pydantic import BaseModel

from ntf.forms.fields import Choice, FormField, text_of
from ntf.forms.keys import field_key
from ntf.forms.kinds import KINDS
from ntf.phrases import Phrase
from ntf.values import Text

MAX_LABEL = 200
MAX_HELP = 1000

# By the name of the control at fault, such as `fields.2.label`.
Problems = dict[str, str]


class ChoiceRow(BaseModel):
    value: Text = ""  # As JSON. A new choice has none.
    label: Text = ""


class Row(BaseModel):
    key: Text = ""  # A new field has none.
    label: Text = ""
    kind: Text = "text"
    required: bool = False
    help: Text = ""
    total: bool = False
    choices: list[ChoiceRow] = []
    columns: list["Row"] = []

    @property
    def is_blank(self) -> bool:
        return not (self.key or self.label or self.help or self.choices or self.columns)


def rows_of(fields: Sequence[FormField]) -> list[Row]:
    return [_row(field) for field in fields]


def without_blanks(rows: Sequence[Row]) -> list[Row]:
    tidied = (row.model_copy(update={"columns": without_blanks(row.columns)}) for row in rows)
    return [row for row in tidied if not row.is_blank]


def fields_from(
    rows: Sequence[Row], stored: Sequence[FormField], name: str = "fields"
) -> tuple[list[FormField], Problems]:
    """The fields that are complete, and what is wrong with the others.

    A stored field or choice keeps its key whatever it is renamed to, so conditions and earlier
    requests still find it. A new one never takes the key of one that is being removed.
    """
    known = {field.key: field for field in stored}
    taken = set(known)
    fields: list[FormField] = []
    problems: Problems = {}
    for number, row in enumerate(rows):
        at, old = f"{name}.{number}", known.pop(row.key, None)
        if old and row == _row(old):
            fields.append(old)
            continue
        own = dict(_faults(row, old, [*rows[:number], *rows[number + 1 :]], at, name != "fields"))
        field = old or FormField(field_key(row.label, row.kind, taken), "", row.kind)
        taken.add(field.key)
        if row.kind == "choice":
            field = replace(field, choices=_choices(row.choices, field.choices))
        if row.kind == "table" and name == "fields":
            held = field.columns if field.kind == "table" else ()
            columns, within = fields_from(row.columns, held, f"{at}.columns")
            field, own = replace(field, columns=tuple(columns)), own | within
        problems |= own
        if not own:
            fields.append(_typed_over(field, row))
    return fields, problems


def _row(field: FormField) -> Row:
    """Only a choice has its choices edited, and only a table its columns."""
    choices = field.choices if field.kind == "choice" else ()
    return Row(
        key=field.key,
        label=_one_line(field.label),
        kind=field.kind,
        required=field.required,
        help=_one_line(field.help),
        total=field.total,
        choices=[ChoiceRow(value=_as_json(one), label=_one_line(one.label)) for one in choices],
        columns=rows_of(field.columns) if field.kind == "table" else [],
    )


def _as_json(choice: Choice) -> str:
    return json.dumps(choice.value, ensure_ascii=False)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _kept(stored: str, typed: str) -> str:
    """A one-line control loses a stored text's line breaks, which is not an edit."""
    return stored if _one_line(stored) == typed else typed


def _typed_over(field: FormField, row: Row) -> FormField:
    return replace(
        field,
        label=_kept(field.label, row.label),
        kind=row.kind,
        required=row.required,
        help=_kept(field.help, row.help),
        total=row.total and row.kind in ("number", "money"),
    )


def _choices(rows: Sequence[ChoiceRow], stored: Sequence[Choice]) -> tuple[Choice, ...]:
    """A new choice's value is its label, so a request still reads well once it is removed."""
    known = {_as_json(choice): choice for choice in stored}
    taken = {text_of(known[row.value].value) for row in rows if row.value in known}
    choices = []
    for row in rows:
        if old := known.pop(row.value, None):
            choices.append(Choice(old.value, _kept(old.label, row.label)))
        else:
            values = chain([row.label], (f"{row.label} {number}" for number in count(2)))
            taken.add(value := next(one for one in values if one not in taken))
            choices.append(Choice(value, row.label))
    return tuple(choices)


def _faults(
    row: Row, old: FormField | None, others: Sequence[Row], at: str, in_table: bool
) -> Iterator[tuple[str, str]]:
    was = _row(old) if old else Row(kind="")
    if row.label != was.label or not old:
        yield from _label_faults(row.label, [other.label for other in others], at)
    if row.help != was.help and len(row.help) > MAX_HELP:
        yield f"{at}.help", Phrase("Use at most %(count)s characters.", count=MAX_HELP)
    if row.kind != was.kind and row.kind not in offered_kinds(in_table):
        yield f"{at}.kind", Phrase("Choose a kind from the list.")
    elif row.kind == "table" and not row.columns:
        yield f"{at}.columns", Phrase("Add at least one column.")
    elif row.kind == "choice" and not row.choices:
        yield f"{at}.choices", Phrase("Add at least one choice.")
    elif row.kind == "choice":
        labels = [choice.label for choice in row.choices]
        for number, choice in enumerate(row.choices):
            if choice not in was.choices:
                rest = labels[:number] + labels[number + 1 :]
                yield from _label_faults(choice.label, rest, f"{at}.choices.{number}")


def _label_faults(label: str, others: Sequence[str], at: str) -> Iterator[tuple[str, str]]:
    if not label:
        yield f"{at}.label", Phrase("Fill this in.")
    elif len(label) > MAX_LABEL:
        yield f"{at}.label", Phrase("Use at most %(count)s characters.", count=MAX_LABEL)
    elif label.casefold() in map(str.casefold, others):
        yield f"{at}.label", Phrase("Another one has this label.")


def offered_kinds(in_table: bool) -> list[str]:
    return [n for n, kind in KINDS.items() if kind.offered and (kind.in_table or not in_table)]
