"""A CEL expression as a tree of plain values."""

from collections.abc import Iterator
from dataclasses import dataclass

ARITHMETIC = ("+", "-", "*", "/", "%")


@dataclass(frozen=True)
class Literal:
    value: bool | int | float | str | bytes | None


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Select:
    """`of.field`"""

    of: "Node"
    field: str


@dataclass(frozen=True)
class Has:
    """`has(of.field)`"""

    of: "Node"
    field: str


@dataclass(frozen=True)
class Call:
    """A function, or an operator by its sign: `==`, `in`, `&&`, `!`, `-`, `?:`, `[]` and so on.

    A `method` was written after its first argument, as in `note.contains("x")`.
    """

    function: str
    arguments: tuple["Node", ...]
    method: bool = False


@dataclass(frozen=True)
class ListOf:
    items: tuple["Node", ...]


@dataclass(frozen=True)
class MapOf:
    keys: tuple["Node", ...]
    values: tuple["Node", ...]


@dataclass(frozen=True)
class Loop:
    """`over.macro(variable, test)`. Only `map` has a `result`, and only it may lack a `test`."""

    macro: str
    over: "Node"
    variable: str
    test: "Node | None"
    result: "Node | None" = None


Node = Literal | Name | Select | Has | Call | ListOf | MapOf | Loop


def children(node: Node) -> tuple[Node, ...]:
    # Every walk comes through here, and `match` takes several times as long.
    if isinstance(node, Call):
        return node.arguments
    if isinstance(node, (Literal, Name)):
        return ()
    if isinstance(node, (Select, Has)):
        return (node.of,)
    if isinstance(node, Loop):
        return tuple(part for part in (node.over, node.test, node.result) if part)
    return node.items if isinstance(node, ListOf) else node.keys + node.values


def walk(root: Node) -> Iterator[tuple[Node, tuple[Loop, ...]]]:
    """Every node in the order written, each with the loops whose variables it can see."""
    waiting: list[tuple[Node, tuple[Loop, ...]]] = [(root, ())]
    while waiting:
        node, loops = waiting.pop()
        yield node, loops
        for child in reversed(children(node)):
            if isinstance(node, Loop) and child is not node.over:
                waiting.append((child, (*loops, node)))
            else:
                waiting.append((child, loops))


def path_of(node: Node) -> tuple[str, ...] | None:
    """The names in `trip.city` or `trip["city"]`; None for what is not simply a field."""
    match node:
        case Name(name):
            return (name,)
        case Select(of, field) | Call("[]", (of, Literal(str(field)))):
            parent = path_of(of)
            return parent and (*parent, field)
    return None


def run_of(node: Node) -> tuple[Node, list[Call]]:
    """`a + b - c` as `a` and the operations that follow it, so that nothing recurses into a sum."""
    operations = []
    while isinstance(node, Call) and node.function in ARITHMETIC and len(node.arguments) == 2:
        operations.append(node)
        node = node.arguments[0]
    return node, operations[::-1]


def depth_of(root: Node) -> int:
    """A run of arithmetic counts as one level."""
    depth, level = 0, [root]
    while level:
        depth, parents, level = depth + 1, level, []
        for node in parents:
            first, operations = run_of(node)
            operands = [operation.arguments[1] for operation in operations]
            level += [first, *operands] if operations else children(node)
    return depth
