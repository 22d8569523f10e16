"""A request's context as labelled fields: to read, to compare, and to fill in."""

import json
import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from pydantic_core import from_json

from api.console.forms import Form
from api.console.visits import GuestVisit
from ntf.errors import Invalid
from ntf.values import MAX_DATA_DEPTH

Schema = Mapping[str, Any]

_BY_FORMAT = {"date": "date", "date-time": "datetime-local", "email": "email", "uri": "url"}
_BY_TYPE = {"integer": "number", "number": "number", "boolean": "boolean"}
_TYPE_OF = {bool: "boolean", int: "number", float: "number", str: "string", dict: "object"}
_LONG_TEXT = 200


@dataclass(frozen=True)
class Field:
    path: tuple[str, ...]
    label: str
    schema: Schema
    required: bool

    @property
    def name(self) -> str:
        """As errors name it, so that each lands beside its field."""
        return ".".join(("context", *self.path)) + ("[]" if self.kind == "choices" else "")

    @property
    def kind(self) -> str:
        """The control that edits it. What no simpler control can hold is edited as JSON."""
        declared = self.schema.get("type")
        types = set(declared if isinstance(declared, list) else [declared]) - {"null"}
        single = types.pop() if len(types) == 1 else None
        if self.options:
            return "choices" if single == "array" else "choice"
        if self.path == ("counterpart",):
            return "person"
        items = self.schema.get("items")
        if single == "array" and isinstance(items, dict) and items.get("type") == "string":
            return "lines"
        if single != "string":
            return _BY_TYPE.get(single or "", "json")
        long = self.schema.get("maxLength", 0) > _LONG_TEXT
        return _BY_FORMAT.get(self.schema.get("format", ""), "textarea" if long else "text")

    @property
    def options(self) -> list[tuple[Any, str]]:
        """From `enum`, or from a `oneOf` of constants, whose titles are their labels."""
        schema = self.schema.get("items", self.schema)
        if not isinstance(schema, dict):
            return []
        listed = schema.get("oneOf") or [{"const": value} for value in schema.get("enum", ())]
        if not all(isinstance(option, dict) and "const" in option for option in listed):
            return []
        return [(o["const"], o.get("title") or _capitalised(_text(o["const"]))) for o in listed]

    @property
    def typed_options(self) -> list[tuple[str, str]]:
        return [(_text(value), label) for value, label in self.options]

    def value_in(self, context: Any) -> Any:
        for key in self.path:
            context = context.get(key) if isinstance(context, dict) else None
        return context


def fields_of(schema: Schema | None, *contexts: Mapping[str, Any]) -> list[Field]:
    """The schema's fields, then any that only the contexts have: nothing is hidden or lost."""
    return list(_fields(schema or {}, schema or {}, list(contexts), (), "", required=True))


def _fields(
    root: Schema, schema: Schema, values: list[Any], path: tuple[str, ...], of: str, required: bool
) -> Iterator[Field]:
    declared, needed = schema.get("properties", {}), schema.get("required", [])
    for key in dict.fromkeys([*declared, *needed, *(key for value in values for key in value)]):
        held = [value[key] for value in values if value.get(key) is not None]
        own = _resolved(root, declared.get(key)) or _guessed(held)
        label = of + (own.get("title") or _label(key))
        must = required and key in needed
        nested = own.get("properties") or (own.get("type") == "object" and any(held))
        recursive = len(path) > 2 and not held
        objects = all(isinstance(value, dict) for value in held)
        if nested and objects and not recursive and len(path) < MAX_DATA_DEPTH:
            yield from _fields(root, own, held, (*path, key), f"{label}: ", must)
        else:
            yield Field((*path, key), label, own, must)


def _resolved(root: Schema, schema: Any) -> Schema:
    """Follows a `$ref`, and looks through the `anyOf` with null that marks a field optional."""
    if not isinstance(schema, dict):
        return {}
    ways = [way for way in schema.get("anyOf", ()) if way != {"type": "null"}]
    if len(ways) == 1 and isinstance(ways[0], dict):
        schema = ways[0] | schema
    target: Any = root if "$ref" in schema else {}
    for part in schema.get("$ref", "#").split("/")[1:]:
        target = target.get(part) if isinstance(target, dict) else None
    return {**(target if isinstance(target, dict) else {}), **schema}


def _guessed(values: list[Any]) -> Schema:
    if not values:
        return {}
    long = isinstance(values[0], str) and (len(values[0]) > 80 or "\n" in values[0])
    return {"type": _TYPE_OF.get(type(values[0])), "maxLength": 32_000 if long else 0}


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:].replace("_", " ")


def _label(key: str) -> str:
    return _capitalised(re.sub(r"(?<=[a-z])[A-Z](?=[a-z])", lambda m: f" {m[0].lower()}", key))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def shown(visit: GuestVisit, field: Field, value: Any) -> str:
    """A value as the viewer reads it; empty if there is none."""
    if isinstance(value, list):
        lines = any(isinstance(item, dict | list) for item in value)
        return ("\n" if lines else ", ").join(shown(visit, field, item) for item in value)
    if isinstance(value, dict):
        parts = ((Field((), _label(key), {}, False), part) for key, part in value.items())
        return " · ".join(f"{own.label}: {shown(visit, own, part)}" for own, part in parts)
    if value is None:
        return ""
    if isinstance(value, bool):
        return visit.gettext("Yes") if value else visit.gettext("No")
    if label := next((label for option, label in field.options if option == value), None):
        return label
    if not isinstance(value, str):
        is_year = field.label.lower().endswith("year")  # 2,026 would look wrong.
        return str(value) if is_year else visit.formats.number(value)
    try:
        if field.kind == "date":
            return visit.formats.day(date.fromisoformat(value))
        if field.kind == "datetime-local" and (at := datetime.fromisoformat(value)).tzinfo:
            return visit.formats.moment(at)
    except (ValueError, OverflowError):
        return value
    return visit.name(value) if field.kind == "person" else value


def as_typed(field: Field, value: Any, zone: ZoneInfo) -> Any:
    """What the field's control holds for a value."""
    if value is None:
        return [] if field.kind == "choices" else ""
    if field.kind == "choices":
        return [_text(item) for item in value] if isinstance(value, list) else []
    if field.kind == "lines" and isinstance(value, list):
        return "\n".join(map(_text, value))
    if field.kind == "json":
        return json.dumps(value, ensure_ascii=False, indent=2)
    if field.kind == "datetime-local":
        try:
            return f"{datetime.fromisoformat(value).astimezone(zone):%Y-%m-%dT%H:%M}"
        except (ValueError, TypeError, OverflowError):
            return ""
    return _text(value)


def read_context(
    visit: GuestVisit, fields: list[Field], before: Mapping[str, Any]
) -> dict[str, Any]:
    """`before` with what was changed in the form. All else keeps its exact value."""
    context = deepcopy(dict(before))
    problems = {}
    for field in fields:
        old = field.value_in(before)
        if _touched(visit.form, field, as_typed(field, old, visit.formats.zone)):
            try:
                _put(context, field.path, _read(visit.form, field, visit.formats.zone))
            except ValueError:
                problems[field.path] = {
                    "number": visit.gettext("Enter a number."),
                    "json": visit.gettext("This is not valid JSON."),
                }.get(field.kind, visit.gettext("This value is not valid."))
        if field.required and field.value_in(context) is None:
            problems.setdefault(field.path, visit.gettext("Fill this in."))
    if problems:
        refusal = Invalid.from_pydantic(
            {"type": "value_error", "loc": ("context", *path), "msg": text}
            for path, text in problems.items()
        )
        refusal.code = "incomplete"
        raise refusal
    return context


def _touched(form: Form, field: Field, drawn: Any) -> bool:
    if field.name not in form:
        return False
    if field.kind == "choices":
        return set(form.all(field.name)) - {""} != set(drawn)
    # A browser rewrites line breaks, and a one-line field drops them.
    breaks = "" if field.kind == "text" else "\n"
    return form.get(field.name) != re.sub(r"\r\n?|\n", breaks, drawn).strip()


def _put(context: dict[str, Any], path: tuple[str, ...], value: Any) -> None:
    for key in path[:-1]:
        context[key] = context.get(key) or {}
        context = context[key]
    if value is None:
        context.pop(path[-1], None)
    else:
        context[path[-1]] = value


def _read(form: Form, field: Field, zone: ZoneInfo) -> Any:
    options = {_text(value): value for value, _ in field.options}
    if field.kind == "choices":
        return [options.get(text, text) for text in form.all(field.name) if text]
    if not (text := form.get(field.name)):
        return None
    match field.kind:
        case "choice":
            return options.get(text, text)
        case "boolean":
            return text == "true"
        case "number":
            number = float(text)
            return int(text) if text.lstrip("-").isdecimal() else _whole_if_it_can(number)
        case "lines":
            return [line.strip() for line in text.split("\n") if line.strip()]
        case "json":
            return from_json(text, allow_inf_nan=False)
        case "datetime-local":
            return datetime.fromisoformat(text).replace(tzinfo=zone).isoformat()
    return text


def _whole_if_it_can(number: float) -> float:
    if not abs(number) < float("inf"):
        raise ValueError(number)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
