"""What a form's conditions can be about."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from ntf.conditions.clauses.model import LINE, Guard, Kind, Measure, Path, Subject
from ntf.forms import FormField, read_form
from ntf.schemas.shapes import Shape

# By the form's kind of field. Any other kind can be read only by a formula.
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("text", "long_text", "email", "url"), "text"),
    **dict.fromkeys(("number", "money"), "number"),
    "date": "date",
    "yes_no": "boolean",
    "choice": "choice",
    "choices": "choices",
    "person": "person",
}


def subjects_of(schema: Mapping[str, Any] | None) -> list[Subject]:
    """In the form's order."""
    return list(_subjects(read_form(schema), Shape.of(schema, schema), (), (), ""))


def _subjects(
    fields: Iterable[FormField], parent: Shape, at: Path, outer: tuple[Guard, ...], of: str
) -> Iterator[Subject]:
    for field in fields:
        path, label, shape = (*at, field.key), of + field.label, parent.field(field.key)
        guards = (*outer, Guard(path)) if outer or not field.required else ()
        guards += (Guard(path, null=True),) if shape.nullable else ()
        if field.kind == "group":
            yield from _subjects(field.columns, shape, path, guards, f"{label}: ")
        elif field.kind == "table" and at[:1] != (LINE,):
            columns = list(_subjects(field.columns, shape.item, (LINE,), (), ""))
            yield from _measures(Subject(path, label, "number", guards=guards), columns)
        elif field.kind == "file" and guards:  # All that can be asked is whether it is there.
            yield Subject(path, label, "file", guards=guards)
        elif kind := _KINDS.get(field.kind):
            yield Subject(path, label, kind, field.choices, guards, is_money=field.kind == "money")


def _measures(table: Subject, columns: list[Subject]) -> Iterator[Subject]:
    for column in columns:
        if column.kind == "number":
            yield replace(table, measure=Measure.TOTAL, column=column, is_money=column.is_money)
    yield replace(table, measure=Measure.COUNT)
    for column in columns:
        each = replace(table, measure=Measure.ANY_LINE, column=column, is_money=column.is_money)
        yield replace(each, kind=column.kind, choices=column.choices)
