"""Where a condition and a schema disagree, so that some request that fits the schema is refused."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from enum import Enum, auto
from typing import Any

from ntf.conditions.comparisons import ORDERINGS
from ntf.conditions.constants import TEXT_TESTS, field_of, ruled_out
from ntf.conditions.fields import tested_for_null, within
from ntf.conditions.parser import TooDeep, parse
from ntf.conditions.tree import Call, Has, ListOf, Literal, Loop, Node, Select, walk
from ntf.limits import budget
from ntf.schemas import EACH
from ntf.schemas.shapes import Shape

Path = tuple[Any, ...]
Loops = tuple[Loop, ...]
# One of some types, or the type of another node.
Wanted = set[str] | Node

# The types that a condition gives.
TRUTH = ("boolean",)

_TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}


class Problem(Enum):
    UNDECLARED = auto()  # The schema does not name the field, but lets it through.
    UNKNOWN = auto()  # The schema rules the field out, or names one that is spelt nearly alike.
    OPTIONAL = auto()
    NULLABLE = auto()
    WRONG_TYPE = auto()
    NO_SUCH_CHOICE = auto()


@dataclass(frozen=True)
class Misfit:
    problem: Problem
    path: tuple[str, ...]
    # The field that was probably meant, or the choice that there is not.
    other: str | None = None

    def __str__(self) -> str:
        field = ".".join(self.path)
        hint = f"; did you mean {self.other!r}?" if self.other else ""
        return {
            Problem.UNDECLARED: f"{field}, which the schema does not name",
            Problem.UNKNOWN: f"{field}, which the schema does not name{hint}",
            Problem.OPTIONAL: f"{field}, which is optional, so a request without it is refused",
            Problem.NULLABLE: f"{field}, which may be null, so a request with null is refused",
            Problem.WRONG_TYPE: f"{field} as a type that it does not have",
            Problem.NO_SUCH_CHOICE: f"{field}, which is never {self.other!r}",
        }[self.problem]


def misfits(
    source: str,
    schema: Mapping[str, Any] | None,
    whole: str = "context",
    gives: Iterable[str] = TRUTH,
) -> list[Misfit]:
    """A test for a field's presence counts wherever it stands: its author thought of the case."""
    try:
        nodes = list(walk(parse(source)))
    except TooDeep:
        return []

    def path_at(node: Node, loops: Loops) -> Path:
        path = field_of(node, loops)
        return within(whole, path) if path else ()

    root = Shape.of(schema, schema)
    tested = {path_at(field, loops) for node, loops in nodes for field in _presence_tested(node)}
    null_tested = {path_at(side, loops) for node, loops in nodes for side in tested_for_null(node)}
    read = [path_at(node, loops) for node, loops in nodes]
    # A field that is only asked after is never read, so a null in it does no harm.
    null_tested |= tested - set(read)
    asked = [path_at(Select(n.of, n.field), loops) for n, loops in nodes if isinstance(n, Has)]
    found = [
        misfit
        for path in dict.fromkeys(read + asked)
        for misfit in _on_the_way(root, path, tested, null_tested)
    ]
    for field, wanted, loops in _types_wanted(nodes, gives):
        has = _shape_at(root, path := path_at(field, loops)).types
        if not isinstance(wanted, set):
            other = path_at(wanted, loops)
            wanted = _shape_at(root, other).types if other else set()
        if path and has and wanted and has.isdisjoint(wanted):
            found.append(Misfit(Problem.WRONG_TYPE, _names(path)))
    for path, _, constant, _ in ruled_out(source, schema or {}, whole):
        found.append(Misfit(Problem.NO_SUCH_CHOICE, _names(path), str(constant)))
    return list(dict.fromkeys(found))


def misfits_at(names: Iterable[str], schema: Mapping[str, Any] | None) -> list[Misfit]:
    """Of one field, named from the top. After a list comes a field of each of its items."""
    root = Shape.of(schema, schema)
    path: Path = ()
    for name in names:
        path += (EACH, name) if "array" in _shape_at(root, path).types else (name,)
    return list(_on_the_way(root, path, set(), set()))


def undeclared(
    source: str, schema: Mapping[str, Any] | None, gives: Iterable[str] = TRUTH
) -> dict[str, Any]:
    """Schemas for the fields that the condition reads and `schema` lets through unnamed."""
    try:
        nodes = list(walk(parse(source)))
    except ValueError:
        return {}
    unnamed = (m.path for m in misfits(source, schema) if m.problem is Problem.UNDECLARED)
    names = {path[0] for path in unnamed if len(path) == 1}
    found: dict[str, Any] = {}

    def schema_at(node: Node, loops: Loops) -> dict[str, Any]:
        path = field_of(node, loops)
        own = within("context", path) if path else ()
        if not own or own[0] not in names:
            return {}
        level: dict[str, Any] = {"properties": found}
        for step in own:
            level.setdefault("type", "array" if step is EACH else "object")
            parent = level if step is EACH else level.setdefault("properties", {})
            level = parent.setdefault("items" if step is EACH else step, {})
        return level

    for node, loops in nodes:
        schema_at(Select(node.of, node.field) if isinstance(node, Has) else node, loops)
    for node, wanted, loops in _types_wanted(nodes, gives):
        if isinstance(wanted, set) and len(wanted) == 1:
            schema_at(node, loops).setdefault("type", *wanted)
    return found


def guards_as_much(source: str, other: str, whole: str = "context") -> bool:
    """Whether `source` tests each field for absence or null that `other` does."""

    def guards(text: str) -> set[tuple[Any, Path]]:
        return {
            (tested, within(whole, path))
            for node, loops in walk(parse(text))
            for tested in (_presence_tested, tested_for_null)
            for field in tested(node)
            if (path := field_of(field, loops))
        }

    return guards(source) >= guards(other)


def _on_the_way(
    shape: Shape, path: Path, tested: set[Path], null_tested: set[Path]
) -> Iterator[Misfit]:
    for depth, step in enumerate(path, 1):
        budget.check()
        so_far = path[:depth]
        if step is EACH:
            shape = shape.item
            continue
        if step not in shape.names:
            # An object inside the form that names no fields at all may hold anything.
            if shape.is_plain and (shape.names or shape.is_closed or depth == 1):
                yield _unknown(shape, so_far)
            return
        if shape.is_plain and not shape.requires(step) and so_far not in tested:
            yield Misfit(Problem.OPTIONAL, _names(so_far))
        shape = shape.field(step)
        if shape.nullable and so_far not in null_tested:
            yield Misfit(Problem.NULLABLE, _names(so_far))


def _unknown(parent: Shape, path: Path) -> Misfit:
    names = {name.lower(): name for name in parent.names}
    close = get_close_matches(str(path[-1]).lower(), names, n=1, cutoff=0.8)
    problem = Problem.UNKNOWN if close or parent.is_closed else Problem.UNDECLARED
    return Misfit(problem, _names(path), names[close[0]] if close else None)


def _shape_at(shape: Shape, path: Path) -> Shape:
    for step in path:
        budget.check()
        shape = shape.item if step is EACH else shape.field(step)
    return shape


def _names(path: Path) -> tuple[str, ...]:
    return tuple(str(step) for step in path if step is not EACH)


def _presence_tested(node: Node) -> Iterator[Node]:
    match node:
        case Has(of, field) | Call("in", (Literal(str(field)), of)):
            yield Select(of, field)


def _types_wanted(
    nodes: list[tuple[Node, Loops]], gives: Iterable[str]
) -> Iterator[tuple[Node, Wanted, Loops]]:
    yield nodes[0][0], set(gives), ()
    for node, loops in nodes:
        match node:
            case Call("sum", (Loop(result=result) as loop,)) if result:
                yield result, {"number"}, (*loops, loop)
        yield from ((part, wanted, loops) for part, wanted in _asked_of_parts(node))


def _asked_of_parts(node: Node) -> Iterator[tuple[Node, Wanted]]:
    match node:
        case Call("!" | "&&" | "||", sides):
            yield from ((side, {"boolean"}) for side in sides)
        case Call(sign, (left, right)) if sign in ("==", "!=", *ORDERINGS):
            yield left, _type_of(right)
            if isinstance(left, Literal):
                yield right, _type_of(left)
        case Call("in", (value, ListOf(items))):
            yield from ((value, _type_of(item)) for item in items)
        case Call("in", (_, items)) | Loop(over=items):
            yield items, {"array", "object"}
        case Call(test, sides) if test in TEXT_TESTS:
            yield from ((side, {"string"}) for side in sides)


def _type_of(node: Node) -> Wanted:
    if isinstance(node, Literal) and type(node.value) in _TYPES:
        return {_TYPES[type(node.value)]}
    return node
