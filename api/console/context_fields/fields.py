"""The fields of a context: those that its schema declares, and any that only it has."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from api.console.posting.forms import Form
from ntf.forms.fields import choices_in, label_of, resolved, text_of
from ntf.forms.kinds import KINDS, Schema, is_totalled, items_of, kind_of
from ntf.values import MAX_DATA_DEPTH

# A browser posts every cell as a field, and a form takes 5,000.
MAX_LINES = 200
_MAX_CELLS = 2000
_CLOSING = ("additionalProperties", "unevaluatedProperties")
_TYPE_OF = {bool: "boolean", int: "number", float: "number", str: "string", dict: "object"}


@dataclass(frozen=True)
class Field:
    path: tuple[str, ...]
    label: str
    schema: Schema
    required: bool
    # Of a list of objects. Their paths start at a line.
    columns: tuple["Field", ...] = ()
    lines: int = 0  # How many the context has.
    within: str = "context"

    @property
    def name(self) -> str:
        """As errors name it, so that each lands beside its field."""
        return ".".join((self.within, *self.path)) + ("[]" if self.takes_several else "")

    @property
    def takes_several(self) -> bool:
        return self.kind in ("choices", "files")

    @property
    def holds_files(self) -> bool:
        return self.kind in ("file", "files")

    @cached_property
    def kind(self) -> str:
        return kind_of(self.schema, ".".join(self.path) if self.within == "context" else "")

    @property
    def control(self) -> str:
        """What no simpler control can hold is edited as JSON."""
        drawable = self.columns and self.lines <= self._room
        return "json" if self.kind == "table" and not drawable else KINDS[self.kind].control

    @property
    def totalled(self) -> bool:
        return self.within != "context" and is_totalled(self.schema, self.path[-1])

    @property
    def _room(self) -> int:
        return min(MAX_LINES, _MAX_CELLS // (len(self.columns) + 1))

    @property
    def most_lines(self) -> int:
        return int(min(self._room, self.schema.get("maxItems", MAX_LINES)))

    @cached_property
    def options(self) -> Sequence[tuple[Any, str]]:
        return choices_in(self.schema)

    @property
    def typed_options(self) -> list[tuple[str, str]]:
        return [(text_of(value), label) for value, label in self.options]

    def value_in(self, context: Any) -> Any:
        for key in self.path:
            context = context.get(key) if isinstance(context, dict) else None
        return context

    def cells(self, line: int | str) -> list["Field"]:
        return [replace(column, within=f"{self.name}.{line}") for column in self.columns]

    def posted_lines(self, form: Form) -> list[str] | None:
        """Their numbers, in the page's order. None if the form did not have this table."""
        if f"_{self.name}" not in form:
            return None
        lines: Any = form.data()
        for part in self.name.split("."):
            lines = lines.get(part, {}) if isinstance(lines, dict) else {}
        return [line for line in lines if form.get(f"{self.name}.{line}._line")]


def fields_of(schema: Schema | None, *contexts: Mapping[str, Any]) -> list[Field]:
    """The schema's fields, then any that only the contexts have: nothing is hidden or lost."""
    return list(_fields(schema or {}, schema or {}, list(contexts), (), "", required=True))


def with_note(fields: list[Field], schema: Schema, label: str) -> list[Field]:
    """Many schemas name only what their chain reads, which leaves no room to explain."""
    closed = any(schema.get(keyword, True) is not True for keyword in _CLOSING)
    if closed or any(field.kind == "long_text" or field.path[0] == "note" for field in fields):
        return fields
    return [*fields, Field(("note",), label, {"type": "string", "maxLength": 2000}, False)]


def people_in(fields: Sequence[Field], context: Any) -> dict[str, str]:
    """The id in each field or cell that holds a person, by that field's name."""
    found = {}
    for field in fields:
        value = field.value_in(context)
        if field.kind == "person" and isinstance(value, str):
            found[field.name] = value
        elif any(column.kind == "person" for column in field.columns) and isinstance(value, list):
            for number, line in enumerate(value):
                found |= people_in(field.cells(number), line)
    return found


def _fields(
    root: Schema,
    schema: Schema,
    values: list[Any],
    path: tuple[str, ...],
    of: str,
    required: bool,
    within: str = "context",
) -> Iterator[Field]:
    declared, needed = schema.get("properties", {}), schema.get("required", [])
    for key in dict.fromkeys([*declared, *needed, *(key for value in values for key in value)]):
        held = [value[key] for value in values if value.get(key) is not None]
        own = resolved(root, declared.get(key)) or _guessed(held)
        label = of + (own.get("title") or label_of(key))
        must = required and key in needed
        nested = own.get("properties") or (own.get("type") == "object" and any(held))
        recursive = len(path) > 2 and not held
        objects = all(isinstance(value, dict) for value in held)
        if nested and objects and not recursive and len(path) < MAX_DATA_DEPTH:
            yield from _fields(root, own, held, (*path, key), f"{label}: ", must, within)
            continue
        field = Field((*path, key), label, own, must, within=within)
        # A table within a line is not drawn as one.
        yield _with_columns(root, field, held) if within == "context" else field


def _with_columns(root: Schema, field: Field, held: list[Any]) -> Field:
    if not all(isinstance(value, list) for value in held):
        return field
    lines = [line for value in held for line in value]
    if not all(isinstance(line, dict) for line in lines):
        return field
    columns = _fields(root, items_of(field.schema), lines, (), "", True, field.name)
    return replace(field, columns=tuple(columns), lines=max(map(len, held), default=0))


def _guessed(values: list[Any]) -> Schema:
    if len({_TYPE_OF.get(type(value)) for value in values}) != 1:
        return {}
    long = any(isinstance(value, str) and (len(value) > 80 or "\n" in value) for value in values)
    return {"type": _TYPE_OF.get(type(values[0])), "maxLength": 32_000 if long else 0}
