"""Finding the values that a schema gives a format, wherever in the data they are."""

from collections.abc import Iterator
from typing import Any

from ntf.limits import patterns
from ntf.schemas.keywords import applied, undeclared

Path = tuple[Any, ...]


def formatted(
    root: Any, validator: Any, format: str, value: Any, schema: Any, path: Path = ()
) -> Iterator[tuple[Path, str]]:
    for part in applied(root, validator, value, schema):
        if part.get("format") == format and isinstance(value, str):
            yield path, value
        for key, inner in _within(part, value):
            yield from formatted(root, validator, format, value[key], inner, (*path, key))


def _within(schema: dict[str, Any], value: Any) -> Iterator[tuple[Any, Any]]:
    """Each key or position of `value`, with a schema that `schema` has for it."""
    if isinstance(value, list):
        first = schema.get("prefixItems", ())
        for at in range(len(value)):
            yield at, first[at] if at < len(first) else schema.get("items")
    elif isinstance(value, dict):
        yield from (item for item in schema.get("properties", {}).items() if item[0] in value)
        for form, inner in schema.get("patternProperties", {}).items():
            yield from ((key, inner) for key in value if patterns.search(form, key))
        yield from ((key, schema.get("additionalProperties")) for key in undeclared(schema, value))
