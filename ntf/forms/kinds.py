"""The kinds of field, and how JSON Schema writes each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ntf.phrases import Phrase

Schema = Mapping[str, Any]

_LONG_TEXT = 200


@dataclass(frozen=True)
class Kind:
    label: str
    # What the console fills it in with: a type of <input>, or a branch of requests/fields.html.
    control: str
    # What a new field of this kind starts as.
    schema: Schema
    # Whether a schema is of this kind. By default: whether it has all the keywords above.
    matches: Callable[[Schema], bool] | None = None
    # Whether the form builder offers it, and whether it does so for a table's column.
    offered: bool = True
    in_table: bool = True


def type_of(schema: Schema) -> str | None:
    """The one type that a value has, null aside."""
    declared = schema.get("type")
    types = [one for one in (declared if isinstance(declared, list) else [declared]) if one]
    types = [one for one in types if one != "null"]
    return types[0] if len(types) == 1 else None


def options_of(schema: Schema) -> list[Schema] | None:
    """Each as `{const, title?}`, from an `enum` or a `oneOf` of constants."""
    listed = schema.get("oneOf") or [{"const": value} for value in schema.get("enum", ())]
    if listed and all(isinstance(option, dict) and "const" in option for option in listed):
        return [option for option in listed if option["const"] is not None]
    return None


def items_of(schema: Schema) -> Schema:
    items = schema.get("items") if type_of(schema) == "array" else None
    return items if isinstance(items, dict) and "prefixItems" not in schema else {}


def _is_number(schema: Schema) -> bool:
    return type_of(schema) in ("number", "integer")


def _text(label: str, control: str, format: str, offered: bool = True) -> Kind:
    return Kind(label, control, {"type": "string", "format": format}, offered=offered)


def _is_long(schema: Schema) -> bool:
    return type_of(schema) == "string" and schema.get("maxLength", 0) > _LONG_TEXT


# A schema is of the last kind that it matches.
KINDS: dict[str, Kind] = {
    "other": Kind(Phrase("Set by a programmer"), "json", {}, offered=False),
    "text": Kind(Phrase("Text"), "text", {"type": "string"}),
    "long_text": Kind(
        Phrase("Long text"),
        "textarea",
        {"type": "string", "maxLength": 4000},
        _is_long,
        in_table=False,
    ),
    "number": Kind(Phrase("Number"), "number", {"type": "number"}, _is_number),
    "money": Kind(
        Phrase("Money"),
        "money",
        {"type": "number", "format": "money", "minimum": 0},
        lambda schema: _is_number(schema) and schema.get("format") == "money",
    ),
    "date": _text(Phrase("Date"), "date", "date"),
    "date_time": _text(Phrase("Date and time"), "datetime-local", "date-time", offered=False),
    "email": _text(Phrase("E-mail address"), "email", "email", offered=False),
    "url": _text(Phrase("Web address"), "url", "uri", offered=False),
    "yes_no": Kind(Phrase("Yes or no"), "yes_no", {"type": "boolean"}),
    "person": _text(Phrase("Person"), "person", "person"),
    "file": _text(Phrase("File or photo"), "file", "attachment"),
    "choice": Kind(
        Phrase("Choice"), "choice", {"type": "string"}, lambda schema: bool(options_of(schema))
    ),
    "group": Kind(
        Phrase("Group of fields"),
        "json",
        {"type": "object"},
        lambda schema: bool(schema.get("properties")),
        offered=False,
    ),
    "texts": Kind(
        Phrase("List of texts"),
        "texts",
        {"type": "array", "items": {"type": "string"}},
        lambda schema: type_of(items_of(schema)) == "string",
        offered=False,
    ),
    "files": Kind(
        Phrase("Several files"),
        "files",
        {"type": "array", "items": {"type": "string", "format": "attachment"}},
        lambda schema: items_of(schema).get("format") == "attachment",
    ),
    "table": Kind(
        Phrase("Table of lines"),
        "table",
        {"type": "array", "items": {"type": "object"}},
        lambda schema: bool(items_of(schema).get("properties")),
        in_table=False,
    ),
    "choices": Kind(
        Phrase("Several choices"),
        "choices",
        {"type": "array"},
        lambda schema: bool(options_of(items_of(schema))),
        offered=False,
    ),
}


def is_totalled(schema: Schema, key: str) -> bool:
    """Whether a table adds up this column. Unless `x-total` says, money and `amount` are."""
    usual = schema.get("format") == "money" or key == "amount"
    return _is_number(schema) and bool(schema.get("x-total", usual))


def kind_of(schema: Schema, key: str = "") -> str:
    """`schema` has had its `$ref` followed. The resolver `COUNTERPART` makes that key a person."""
    if key == "counterpart" and type_of(schema) in ("string", None) and not options_of(schema):
        return "person"
    plain = {**schema, "type": type_of(schema)}
    return next(
        name
        for name, kind in reversed(KINDS.items())
        if (kind.matches(schema) if kind.matches else _has_all(plain, kind.schema))
    )


def _has_all(schema: Schema, keywords: Schema) -> bool:
    return all(schema.get(keyword) == value for keyword, value in keywords.items())
