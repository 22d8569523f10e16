"""The values that a schema leaves open to a field."""

from typing import Any

from ntf.limits import budget
from ntf.schemas.keywords import same, target_of

# In a path: any item of a list.
EACH = object()


def choices_of(schema: Any, path: tuple[Any, ...]) -> list[Any] | None:
    """From `enum` and `const`, through `$ref`, `allOf`, `anyOf` and `oneOf`. None if any goes."""
    try:
        return _choices(schema, schema, path)
    except RecursionError:
        return None


def _choices(root: Any, schema: Any, path: tuple[Any, ...]) -> list[Any] | None:
    budget.check()
    if not isinstance(schema, dict):
        return [] if schema is False else None
    if schema.get("type") == "null":
        return [None]
    limits = [_own(root, schema, path)]
    parts = [target_of(root, schema["$ref"])] if "$ref" in schema else []
    limits += [_choices(root, part, path) for part in (*parts, *schema.get("allOf", ()))]
    for keyword in ("anyOf", "oneOf"):
        ways = [_choices(root, way, path) for way in schema.get(keyword, ())]
        if ways and None not in ways:
            limits.append([choice for way in ways for choice in way or ()])
    found = None
    for limit in limits:
        if limit is not None:
            found = limit if found is None else [one for one in found if _among(one, limit)]
    return found


def _own(root: Any, schema: dict[str, Any], path: tuple[Any, ...]) -> list[Any] | None:
    if not path:
        return [schema["const"]] if "const" in schema else schema.get("enum")
    if path[0] is EACH:
        inner = None if "prefixItems" in schema else schema.get("items")
    else:
        other = None if "patternProperties" in schema else schema.get("additionalProperties")
        inner = schema.get("properties", {}).get(path[0], other)
    return _choices(root, inner, path[1:])


def _among(value: Any, choices: list[Any]) -> bool:
    budget.check()
    return any(same(value, choice) for choice in choices)
