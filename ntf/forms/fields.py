"""Reading a schema as fields, and writing fields over the schema that they were read from."""

import json
import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ntf.forms.kinds import KINDS, Schema, is_totalled, items_of, kind_of, options_of, type_of
from ntf.schemas.keywords import target_of

# Levels of columns. It also ends a schema that refers to itself.
_DEPTH = 3
# What still holds when a field's values change type.
_ANNOTATIONS = ("title", "description", "$comment", "deprecated")


class Choice(NamedTuple):
    value: Any
    label: str


@dataclass(frozen=True)
class FormField:
    key: str
    label: str
    kind: str  # A key of `KINDS`.
    required: bool = False
    help: str = ""
    choices: tuple[Choice, ...] = ()
    columns: tuple["FormField", ...] = ()  # Of a table, or the members of a group.
    # As declared, with `$ref` followed. Writing does not read it.
    schema: Schema = field(default_factory=dict, compare=False, repr=False)
    total: bool = False  # Whether its table adds up this column.


def read_form(schema: Schema | None) -> list[FormField]:
    """In the schema's order. A key that is required but not described comes last."""
    return list(_read(schema or {}, schema or {}, _DEPTH))


def write_form(schema: Schema | None, fields: Sequence[FormField]) -> dict[str, Any]:
    """`schema` with these fields, in this order. Only what differs from `read_form` is touched."""
    root = deepcopy(dict(schema or {"type": "object"}))
    return _write(root, root, fields)


def resolved(root: Schema, schema: Any) -> dict[str, Any]:
    """Follows a `$ref`, in a list's items too, and looks through an `anyOf` with null."""
    found = _followed(root, schema)
    if isinstance(found.get("items"), dict):
        found["items"] = _followed(root, found["items"])
    return found


def label_of(key: str) -> str:
    """For a field with no title: `firstDay` and `first_day` are both "First day"."""
    return _capitalised(re.sub(r"(?<=[a-z])[A-Z](?=[a-z])", lambda m: f" {m[0].lower()}", key))


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def choices_in(schema: Schema) -> tuple[Choice, ...]:
    return tuple(
        Choice(option["const"], option.get("title") or _capitalised(text_of(option["const"])))
        for option in options_of(items_of(schema) or schema) or ()
    )


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:].replace("_", " ")


def _followed(root: Schema, schema: Any) -> dict[str, Any]:
    if not isinstance(schema, dict):
        return {}
    ways = [way for way in schema.get("anyOf", ()) if way != {"type": "null"}]
    if len(ways) == 1 and isinstance(ways[0], dict):
        schema = ways[0] | _without(schema, "anyOf")
    target = target_of(root, schema["$ref"]) if "$ref" in schema else None
    return (target if isinstance(target, dict) else {}) | _without(schema, "$ref")


def _without(schema: Schema, *keywords: str) -> dict[str, Any]:
    return {keyword: value for keyword, value in schema.items() if keyword not in keywords}


def _read(root: Schema, parent: Schema, depth: int, table: bool = False) -> tuple[FormField, ...]:
    declared, needed = parent.get("properties", {}), parent.get("required", [])
    return tuple(
        _field(root, key, declared.get(key), key in needed, depth, table)
        for key in dict.fromkeys([*declared, *needed])
    )


def _field(
    root: Schema, key: str, declared: Any, required: bool, depth: int, in_table: bool
) -> FormField:
    own = resolved(root, declared)
    kind, columns = kind_of(own, key), tuple[FormField, ...]()
    if kind in ("table", "group"):
        # Following references within references could multiply the fields without end.
        inner = root if depth == _DEPTH else {}
        columns = _read(inner, items_of(own) or own, depth - 1, kind == "table") if depth else ()
    label, help = own.get("title") or label_of(key), own.get("description", "")
    total = in_table and is_totalled(own, key)
    return FormField(key, label, kind, required, help, choices_in(own), columns, own, total)


def _write(
    root: Schema, parent: Schema, fields: Sequence[FormField], table: bool = False
) -> dict[str, Any]:
    declared, needed = parent.get("properties", {}), parent.get("required", [])
    properties = {}
    for new in fields:
        old = _field(root, new.key, declared.get(new.key), new.key in needed, _DEPTH, table)
        if new.key in declared or new != old or not new.required:
            properties[new.key] = _property(root, declared.get(new.key), old, new)
        if table and is_totalled(resolved(root, properties.get(new.key)), new.key) != new.total:
            properties[new.key] = {**properties[new.key], "x-total": new.total}
    written = dict(parent)
    if properties or declared:
        written["properties"] = properties
    required = [new.key for new in fields if new.required]
    if set(required) != set(needed):
        written["required"] = required
    return written


def _property(root: Schema, declared: Any, old: FormField, new: FormField) -> Any:
    if declared is not None and new == old:
        return declared
    own = dict(declared) if isinstance(declared, dict) else {}
    changed = declared is None or new.kind != old.kind
    if changed:
        own = _converted(old, new.kind)
    elif new.kind == "choice" and new.choices != old.choices:
        own = dict(old.schema)
    if new.kind == "choice" and (changed or new.choices != old.choices):
        own = _with_choices(own, new.choices)
    if new.kind == "table" and (changed or new.columns != old.columns):
        own = own if changed else dict(old.schema)
        own["items"] = _write(root, own["items"], new.columns, table=True)
    if new.kind in ("table", "files") and (changed or new.required != old.required):
        # A list that must be filled in has an item.
        least = own.pop("minItems", 0)
        own |= {"minItems": max(least, 1)} if new.required or least > 1 else {}
    if changed or new.label != old.label:
        own["title"] = new.label
    if new.help != old.help:
        own["description"] = new.help
    return _nullable(own) if _allows_null(declared) and "anyOf" not in own else own


def _converted(old: FormField, kind: str) -> dict[str, Any]:
    """Limits outlive a change of kind if the values keep their type, as from number to money."""
    fresh = deepcopy(dict(KINDS[kind].schema))
    was = type_of(old.schema)
    if {"integer": "number"}.get(was or "", was) == fresh.get("type") and was != "array":
        marks = (*KINDS[old.kind].schema, "format", "enum", "oneOf", "default", "maxLength")
        kept = _without(old.schema, *marks)
    else:
        kept = {k: v for k, v in old.schema.items() if k in _ANNOTATIONS or k.startswith("x-")}
    return fresh | kept


def _with_choices(schema: Schema, choices: Sequence[Choice]) -> dict[str, Any]:
    known = {text_of(option["const"]): option for option in options_of(schema) or ()}
    options = [
        {**known.get(text_of(value), {}), "const": value, "title": label}
        for value, label in choices
    ]
    own = _without(schema, "enum") | {"oneOf": options}
    if own.get("type") != "string" and any(isinstance(value, str) for value, _ in choices):
        own.pop("type", None)  # A new choice is text, though the others may be numbers.
    if all(own.get("default") != value for value, _ in choices):
        own.pop("default", None)
    return own


def _allows_null(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return False
    types = schema.get("type")
    listed = isinstance(types, list) and "null" in types
    return listed or {"type": "null"} in schema.get("anyOf", ()) or None in schema.get("enum", ())


def _nullable(schema: Schema) -> dict[str, Any]:
    """A program that sent null for this field still may."""
    if _allows_null(schema) and "oneOf" not in schema:
        return dict(schema)
    outer = {k: v for k, v in schema.items() if k in _ANNOTATIONS}
    return outer | {"anyOf": [_without(schema, *outer), {"type": "null"}]}
