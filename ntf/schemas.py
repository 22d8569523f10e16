"""JSON Schemas that modules declare for a request's context and a notice's data."""

import json
import re
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from referencing import Registry
from referencing.exceptions import Unresolvable

from ntf.errors import Invalid
from ntf.values import suggest


def check_schema(schema: dict[str, Any], field: str) -> None:
    _check_keywords(schema, field)
    for reference in _references(schema):
        _check_reference(schema, reference, field)


def _check_keywords(schema: Any, field: str) -> None:
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise Invalid.field(_path(field, error.absolute_path), error.message[:300]) from None


def check_data(schema: dict[str, Any], data: Any, field: str) -> None:
    """Names the first field at fault. The value itself stays out: errors end up in logs."""
    try:
        error = best_match(_validator(json.dumps(schema)).iter_errors(data))
    except RecursionError:
        raise Invalid.field(field, "cannot be checked: its schema refers to itself") from None
    except Unresolvable:
        raise Invalid.field(field, "cannot be checked: a $ref in its schema is broken") from None
    if error is None:
        return
    path, expected = list(error.absolute_path), error.validator_value
    found: Any = error.instance
    if error.validator == "required" and isinstance(expected, list):
        missing = next(name for name in expected if name not in found)
        misspelt = suggest(missing, found).replace("did you mean", "is it misspelt as")
        raise Invalid.field(_path(field, [*path, missing]), f"is required{misspelt}")
    if error.validator == "additionalProperties" and isinstance(error.schema, dict):
        known = error.schema.get("properties", {})
        patterns = error.schema.get("patternProperties", {})
        unknown = (name for name in found if name not in known)
        extra = next(name for name in unknown if not any(re.search(p, name) for p in patterns))
        raise Invalid.field(_path(field, [*path, extra]), f"is not allowed{suggest(extra, known)}")
    rule = f"must be of type {expected}" if error.validator == "type" else None
    rule = rule or f"breaks the rule {error.validator}: {json.dumps(expected, default=str)[:200]}"
    raise Invalid.field(_path(field, path), rule)


def _multiple_of(validator: Any, unit: float, value: Any, _: Any) -> Iterator[ValidationError]:
    """By the digits as written. In floating point, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(unit)):
        yield ValidationError("is not a multiple")


_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator, {"multipleOf": _multiple_of}
)


@lru_cache(maxsize=512)
def _validator(schema: str) -> Validator:
    # An empty registry, because the default one fetches remote references.
    validator: Validator = _Validator(
        json.loads(schema), registry=Registry(), format_checker=Draft202012Validator.FORMAT_CHECKER
    )
    return validator


def _references(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        for key in ("$ref", "$dynamicRef"):
            if isinstance(node.get(key), str):
                yield node[key]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _references(child)


def _check_reference(schema: Any, reference: str, field: str) -> None:
    first, *parts = reference.split("/")
    for part in parts:
        schema = schema.get(part) if isinstance(schema, dict) else None
    if first != "#" or schema is None:
        message = f"$ref {reference[:100]!r} must point inside the schema, as '#/$defs/name' does"
        raise Invalid.field(field, message)
    _check_keywords(schema, _path(field, parts))


def _path(field: str, parts: Any) -> str:
    return ".".join([field, *(str(part)[:100] for part in parts)])
