"""What a schema promises about a value: its types, its fields, and which of them are required."""

from dataclasses import dataclass
from typing import Any, Self

from ntf.schemas.keywords import target_of

_NULL = {"type": "null"}
# With any of these, a field that `properties` leaves out may still be declared.
_OPAQUE = ("anyOf", "oneOf", "patternProperties")


@dataclass(frozen=True)
class Shape:
    root: Any
    parts: list[dict[str, Any]]  # All of these hold for the value.
    nullable: bool

    @classmethod
    def of(cls, root: Any, *schemas: Any) -> Self:
        """Through `$ref`, `allOf`, and the `anyOf` with null that marks a field optional."""
        found: dict[int, dict[str, Any]] = {}
        waiting, nullable = list(schemas), False
        while waiting:
            if not isinstance(part := waiting.pop(), dict) or id(part) in found:
                continue
            found[id(part)] = part
            waiting += part.get("allOf", ())
            if "$ref" in part:
                waiting.append(target_of(root, part["$ref"]))
            if len(ways := part.get("anyOf", ())) == 2 and _NULL in ways:
                waiting += [way for way in ways if way != _NULL]
                found[id(part)] = {name: part[name] for name in part if name != "anyOf"}
                nullable = True
            nullable |= "null" in _listed(part.get("type")) or None in part.get("enum", ())
        return cls(root, list(found.values()), nullable)

    @property
    def types(self) -> set[str]:
        """Without null, and with `integer` as `number`. Empty if the schema does not say."""
        named = {name for part in self.parts for name in _listed(part.get("type"))}
        return {"number" if name == "integer" else name for name in named} - {"null"}

    @property
    def names(self) -> list[str]:
        listed = ([*part.get("properties", ()), *part.get("required", ())] for part in self.parts)
        return list(dict.fromkeys(name for names in listed for name in names))

    @property
    def is_plain(self) -> bool:
        """Whether `names` are all the fields that it declares."""
        return not any(
            isinstance(part.get("additionalProperties"), dict) or part.keys() & _OPAQUE
            for part in self.parts
        )

    @property
    def is_closed(self) -> bool:
        return any(part.get("additionalProperties") is False for part in self.parts)

    @property
    def item(self) -> Self:
        return self.of(self.root, *(part.get("items") for part in self.parts))

    def field(self, name: str) -> Self:
        return self.of(self.root, *(part.get("properties", {}).get(name) for part in self.parts))

    def requires(self, name: str) -> bool:
        return any(name in part.get("required", ()) for part in self.parts)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
