"""Checking a schema when it is saved, and data against it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from referencing.exceptions import Unresolvable

from ntf import mistakes
from ntf.errors import Invalid
from ntf.limits import budget
from ntf.limits.budget import OverBudget, TooCostly
from ntf.limits.patterns import BadPattern
from ntf.phrases import Phrase
from ntf.schemas.formats import formatted
from ntf.schemas.keywords import target_of, undeclared, validator_of
from ntf.values import suggest

_SCHEMA_SECONDS = 0.7
_DATA_SECONDS = 0.45
_META = validator_of(Draft202012Validator.META_SCHEMA)


def check_schema(schema: dict[str, Any], field: str) -> None:
    try:
        with budget.limit(_SCHEMA_SECONDS):
            _check_keywords(schema, field)
            for reference in dict.fromkeys(_references(schema)):
                _check_reference(schema, reference, field)
    except OverBudget:
        raise TooCostly.field(field, "takes too long to check; give it fewer parts") from None


def _check_keywords(schema: Any, field: str) -> None:
    for error in _META.iter_errors(schema):
        problem = mistakes.of_keyword(str(error.validator), error.validator_value)
        raise Invalid.field(_path(field, error.absolute_path), problem.in_api(error.message[:300]))


def check_data(schema: dict[str, Any], data: Any, field: str) -> None:
    """Names the first field at fault. The value itself stays out: errors end up in logs."""
    with _checking(data, field):
        _check_data(_validator(json.dumps(schema)), data, field)


def texts_with_format(schema: Any, data: Any, format: str, field: str) -> dict[str, str]:
    """By the name that an error would give the place of each."""
    with _checking(data, field):
        found = formatted(schema, _validator(json.dumps(schema)), format, data, schema)
        return {_path(field, path): text for path, text in found}


@contextmanager
def _checking(data: Any, field: str) -> Iterator[None]:
    try:
        with budget.limit(_DATA_SECONDS):
            yield
    except RecursionError:
        raise Invalid.field(field, "cannot be checked: its schema refers to itself") from None
    except Unresolvable:
        raise Invalid.field(field, "cannot be checked: a $ref in its schema is broken") from None
    except BadPattern as error:
        problem = Phrase("cannot be checked: a pattern in its schema is broken")
        english = f"cannot be checked: a pattern in its schema {error}"
        raise Invalid.field(field, problem.in_api(english)) from None
    except OverBudget as error:
        slow = _path(field, _place_of(error.args[0], data) if error.args else ())
        raise TooCostly.field(slow, "takes too long to check against its schema") from None


def _check_data(validator: Validator, data: Any, field: str) -> None:
    error = best_match(validator.iter_errors(data))
    if error is None:
        return
    path, expected = list(error.absolute_path), error.validator_value
    found: Any = error.instance
    if error.validator == "required" and isinstance(expected, list):
        missing = next(name for name in expected if name not in found)
        misspelt = suggest(missing, found).replace("did you mean", "is it misspelt as")
        problem = mistakes.REQUIRED.in_api(f"is required{misspelt}")
        raise Invalid.field(_path(field, [*path, missing]), problem)
    if error.validator == "additionalProperties" and isinstance(error.schema, dict):
        known = error.schema.get("properties", {})
        extra = next(undeclared(error.schema, found))
        problem = Phrase("is not allowed%(hint)s", hint=suggest(extra, known))
        raise Invalid.field(_path(field, [*path, extra]), problem)
    rule = f"must be of type {expected}" if error.validator == "type" else None
    rule = rule or f"breaks the rule {error.validator}: {json.dumps(expected, default=str)[:200]}"
    problem = mistakes.of_keyword(str(error.validator), expected)
    raise Invalid.field(_path(field, path), problem.in_api(rule))


def _place_of(text: str, data: Any) -> list[Any]:
    """Where a text is in the data; empty if nowhere."""
    if isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            if (inside := _place_of(text, value)) or value is text:
                return [key, *inside]
    return []


@lru_cache(maxsize=512)
def _validator(schema: str) -> Validator:
    return validator_of(json.loads(schema))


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
    if (target := target_of(schema, reference)) is None:
        message = Phrase(
            "$ref %(name)r must point inside the schema, as '#/$defs/name' does",
            name=reference[:100],
        )
        raise Invalid.field(field, message)
    _check_keywords(target, _path(field, reference.split("/")[1:]))


def _path(field: str, parts: Any) -> str:
    return ".".join([field, *(str(part)[:100] for part in parts)])
