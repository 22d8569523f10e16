"""Which fields an expression reads, and which of them it allows to be absent or null."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from ntf.conditions.parser import parse
from ntf.conditions.tree import (
    Call,
    Has,
    ListOf,
    Literal,
    Loop,
    Name,
    Node,
    Select,
    path_of,
    walk,
)

Path = tuple[str, ...]

_NULL = Literal(None)


@dataclass(frozen=True)
class Fields:
    # As written, so with or without the name of the whole, such as `context`.
    required: tuple[Path, ...]
    # Without that name.
    nullable: frozenset[Path]


def within(whole: str, path: Path) -> Path:
    """`context.days` and `days` are one field."""
    return path[1:] if path[0] == whole else path


def paths_read(node: Node, *, tested: bool = False) -> list[Path]:
    """The fields in an expression, in the order written. A loop's variable is not a field.

    `has(trip.city)` gives `trip`, or with `tested` the field itself.
    """
    found = [
        path
        for part, loops in walk(node)
        if (
            path := path_of(
                Select(part.of, part.field) if tested and isinstance(part, Has) else part
            )
        )
        and all(path[0] != loop.variable for loop in loops)
    ]
    parents = {path[:-1] for path in found}
    return [path for path in dict.fromkeys(found) if path not in parents]


@lru_cache(maxsize=1024)
def fields_of(source: str, whole: str) -> Fields:
    """A field is required even where the answer does not depend on it, to catch misspellings."""
    nodes = list(walk(parse(source)))
    tested = [Select(node.of, node.field) for node, _ in nodes if isinstance(node, Has)]
    guarded = {within(whole, path) for path in map(path_of, tested) if path}
    null_tested = (path_of(side) for node, _ in nodes for side in tested_for_null(node))
    nullable = {within(whole, path) for path in null_tested if path}
    receivers = {id(inner) for node, _ in nodes for inner in _receivers(node)}
    required = []
    for node, loops in nodes:
        path = _dotted(node)
        if not path or id(node) in receivers or any(path[0] == loop.variable for loop in loops):
            continue
        own = within(whole, path)
        parents = {own[:length] for length in range(1, len(own))}
        if own not in guarded and not parents & (guarded | nullable):
            required.append(path)
    return Fields(tuple(sorted(set(required))), frozenset(nullable))


def _dotted(node: Node) -> Path | None:
    """Unlike `trip.city`, `trip["city"]` may be absent until it is read."""
    if isinstance(node, Select):
        return path_of(node) if _dotted(node.of) else None
    return (node.name,) if isinstance(node, Name) else None


def _receivers(node: Node) -> Iterator[Node]:
    """In `trip.city.size()` or `trip.legs.all(…)`, only `trip` is required until they are read."""
    if isinstance(node, Call) and node.method:
        inner = node.arguments[0]
    elif isinstance(node, Loop):
        inner = node.over
    else:
        return
    while isinstance(inner, Select):
        yield inner
        inner = inner.of


def tested_for_null(node: Node) -> Iterator[Node]:
    match node:
        case Call("==" | "!=", sides) if _NULL in sides:
            yield from sides
        case Call("in", (value, ListOf(items))) if _NULL in items:
            yield value
