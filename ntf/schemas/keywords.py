"""A validator that keeps to its budget: jsonschema's, but for the keywords that would not."""

from collections.abc import Callable, Hashable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any

import attrs
from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from jsonschema.protocols import Validator
from referencing import Registry

from ntf.limits import budget, patterns

Errors = Iterator[ValidationError]

_KEYWORDS = {
    *Draft202012Validator.VALIDATORS,
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"),
    *("then", "else", "definitions"),
}
_FORMATS = FormatChecker(())
_FORMATS.checkers.update(Draft202012Validator.FORMAT_CHECKER.checkers)


@_FORMATS.checks("regex", raises=patterns.BadPattern)
def _is_pattern(value: object) -> bool:
    return not isinstance(value, str) or bool(patterns.backtracking(value))


def validator_of(schema: Any) -> Validator:
    keywords: dict[str, Any] = Draft202012Validator.VALIDATORS | {
        "multipleOf": _multiple_of,
        "uniqueItems": _unique_items,
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
        "unevaluatedProperties": partial(_unevaluated, schema, "unevaluatedProperties", dict),
        "unevaluatedItems": partial(_unevaluated, schema, "unevaluatedItems", list),
    }
    metered = {keyword: partial(_metered, check) for keyword, check in keywords.items()}
    kind = validators.extend(Draft202012Validator, metered)  # type: ignore[no-untyped-call]
    # jsonschema's would change to a validator of its own wherever it meets `$schema`.
    kind.evolve = _evolve
    # An empty registry, because the default one fetches remote references.
    validator: Validator = kind(schema, registry=Registry(), format_checker=_FORMATS)
    return validator


def same(one: Any, other: Any) -> bool:
    """Equality as JSON has it: 1 is 1.0, but not true."""
    return _frozen(one) == _frozen(other)


def unknown_keywords(schema: dict[str, Any]) -> list[str]:
    """At its top. JSON Schema ignores them, so `{"amount": "number"}` accepts anything."""
    return [key for key in schema if key not in _KEYWORDS and not key.startswith(("$", "x-"))]


def target_of(root: Any, reference: str) -> Any:
    """What a `$ref` such as `#/$defs/name` points at, if anything."""
    first, *parts = reference.split("/")
    for part in parts:
        root = root.get(part) if isinstance(root, dict) else None
    return root if first == "#" else None


def undeclared(schema: Any, names: Any) -> Iterator[str]:
    known, forms = schema.get("properties", {}), schema.get("patternProperties", {})
    for name in names:
        if name not in known and not any(patterns.search(form, name) for form in forms):
            yield name


def _metered(check: Callable[..., Any], *arguments: Any) -> Any:
    budget.check()
    return check(*arguments)


def _evolve(validator: Any, **changes: Any) -> Any:
    budget.check()
    return attrs.evolve(validator, **changes)


def _frozen(value: Any) -> Hashable:
    if isinstance(value, list):
        return (list, *map(_frozen, value))
    if isinstance(value, dict):
        return frozenset((key, _frozen(item)) for key, item in value.items())
    return (isinstance(value, bool), value)


def _multiple_of(validator: Any, unit: float, value: Any, _: Any) -> Errors:
    """By the digits as written. In floating point, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(unit)):
        yield ValidationError("is not a multiple")


def _unique_items(_: Any, unique: bool, value: Any, __: Any) -> Errors:
    if unique and isinstance(value, list) and len(set(map(_frozen, value))) < len(value):
        yield ValidationError("has the same item twice")


def _pattern(_: Any, pattern: str, value: Any, __: Any) -> Errors:
    if isinstance(value, str) and not patterns.search(pattern, value):
        yield ValidationError(f"does not match {pattern!r}")


def _pattern_properties(validator: Any, forms: dict[str, Any], value: Any, _: Any) -> Errors:
    for form, schema in forms.items() if isinstance(value, dict) else ():
        for name in value:
            if patterns.search(form, name):
                yield from validator.descend(value[name], schema, path=name, schema_path=form)


def _additional_properties(validator: Any, rule: Any, value: Any, schema: Any) -> Errors:
    for name in undeclared(schema, value) if isinstance(value, dict) else ():
        if rule is False:
            yield ValidationError(f"{name!r} is not allowed")
            return
        yield from validator.descend(value[name], rule, path=name)


def _unevaluated(
    root: Any, keyword: str, kind: Any, validator: Any, rule: Any, value: Any, schema: Any
) -> Errors:
    if not isinstance(value, kind):
        return
    left: set[Any] = set(value) if isinstance(value, dict) else set(range(len(value)))
    for part in applied(root, validator, value, schema):
        if isinstance(value, dict):
            left = set(undeclared(part, left))
            rest = [part.get("additionalProperties"), part.get(keyword)]
        else:
            left -= set(range(len(value if "items" in part else part.get("prefixItems", ()))))
            rest = [part.get("contains"), part.get(keyword)]
        for other in rest:
            if other is not None:
                left = {key for key in left if not _fits(validator, value[key], other)}
    if left:
        yield ValidationError("has parts that no rule allows")


def applied(root: Any, validator: Any, value: Any, schema: Any) -> Iterator[dict[str, Any]]:
    """The schema, and each one inside it that speaks of this same value and holds for it."""
    if not isinstance(schema, dict):
        return
    budget.check()
    yield schema
    parts = [target_of(root, schema[key]) for key in ("$ref", "$dynamicRef") if key in schema]
    for key in ("allOf", "anyOf", "oneOf"):
        parts += [part for part in schema.get(key, ()) if _fits(validator, value, part)]
    if isinstance(value, dict):
        parts += [part for key, part in schema.get("dependentSchemas", {}).items() if key in value]
    if "if" in schema:
        holds = _fits(validator, value, schema["if"])
        parts += [schema["if"], schema.get("then")] if holds else [schema.get("else")]
    for part in parts:
        yield from applied(root, validator, value, part)


def _fits(validator: Any, value: Any, schema: Any) -> bool:
    return next(validator.descend(value, schema), None) is None
