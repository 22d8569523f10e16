"""Forms with rows that repeat. A field is named as errors name it, such as `steps.0.name`."""

from collections.abc import Iterator, Mapping
from typing import Any


def listed(posted: Any) -> Any:
    """A form's nested values, with numbered parts turned into lists."""
    if not isinstance(posted, dict):
        return posted
    if posted and all(key.isdecimal() for key in posted):
        return [listed(posted[key]) for key in sorted(posted, key=lambda key: (len(key), key))]
    return {key: listed(value) for key, value in posted.items()}


def part(posted: Mapping[str, Any], name: str) -> dict[str, Any]:
    """The fields beneath `name`; none if something else was posted there."""
    found = posted.get(name)
    return found if isinstance(found, dict) else {}


def rows(posted: Mapping[str, Any], name: str) -> list[dict[str, Any]]:
    found = posted.get(name)
    return [row for row in found if isinstance(row, dict)] if isinstance(found, list) else []


def flat(values: Mapping[str, Any]) -> dict[str, str]:
    """The other way: nested values as the fields that hold them."""
    return dict(_fields(values, ""))


def _fields(value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping | list):
        for key, inner in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _fields(inner, f"{name}.{key}" if name else str(key))
    elif isinstance(value, bool):
        yield name, str(value).lower()
    elif isinstance(value, float):
        yield name, str(value).removesuffix(".0")
    elif value is not None:
        yield name, str(value)
