"""The kinds of field, and how JSON Schema writes each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Schema = Mapping[str, Any]

_LONG_TEXT = 200


@dataclass(frozen=True)
class Kind:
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


def _text(format: str, offered: bool = True) -> Kind:
    return Kind({"type": "string", "format": format}, offered=offered)


# A schema is of the first kind that it matches.
KINDS: dict[str, Kind] = {
    "choice": Kind({"type": "string"}, lambda schema: bool(options_of(schema))),
    "person": _text("person"),
    "date": _text("date"),
    "date_time": _text("date-time", offered=False),
    "email": _text("email", offered=False),
    "url": _text("uri", offered=False),
    "long_text": Kind(
        {"type": "string", "maxLength": 4000},
        lambda schema: type_of(schema) == "string" and schema.get("maxLength", 0) > _LONG_TEXT,
        in_table=False,
    ),
    "text": Kind({"type": "string"}),
    "money": Kind(
        {"type": "number", "format": "money", "minimum": 0},
        lambda schema: _is_number(schema) and schema.get("format") == "money",
    ),
    "number": Kind({"type": "number"}, _is_number),
    "yes_no": Kind({"type": "boolean"}),
    "choices": Kind(
        {"type": "array"}, lambda schema: bool(options_of(items_of(schema))), offered=False
    ),
    "table": Kind(
        {"type": "array", "items": {"type": "object"}},
        lambda schema: bool(items_of(schema).get("properties")),
        in_table=False,
    ),
    "texts": Kind(
        {"type": "array", "items": {"type": "string"}},
        lambda schema: type_of(items_of(schema)) == "string",
        offered=False,
    ),
    "group": Kind({"type": "object"}, lambda schema: bool(schema.get("properties")), offered=False),
    "other": Kind({}, offered=False),
}


def kind_of(schema: Schema, key: str = "") -> str:
    """`schema` has had its `$ref` followed. The resolver `COUNTERPART` makes that key a person."""
    if key == "counterpart" and type_of(schema) in ("string", None) and not options_of(schema):
        return "person"
    plain = {**schema, "type": type_of(schema)}
    return next(
        name
        for name, kind in KINDS.items()
        if (kind.matches(schema) if kind.matches else _has_all(plain, kind.schema))
    )


def _has_all(schema: Schema, keywords: Schema) -> bool:
    return all(schema.get(keyword) == value for keyword, value in keywords.items())
