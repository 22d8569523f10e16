"""A CEL expression as a tree of plain values. Google's parser reads the text."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from cel_expr_python import cel
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet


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


class TooDeep(ValueError):
    pass


# Without macros, loops stay as they were written.
_PARSER = cel.NewEnv(config=cel.NewEnvConfigFromYaml("stdlib: {disable_macros: true}"))
_TESTS = ("all", "exists", "exists_one", "existsOne", "filter")


@lru_cache(maxsize=1024)
def parse(source: str) -> Node:
    """Raises ValueError, in words for whoever wrote the expression."""
    try:
        wrapped = _PARSER.compile(source, disable_check=True).serialize()
    except RuntimeError as error:
        cause = str(error).split("\n")[0]
        if "recursion limit" in cause:
            raise TooDeep("is over the limit of 32 levels deep") from None
        cause = cause.rpartition("<input>:")[2].split(" expecting")[0]
        raise ValueError(f"is not valid CEL: {cause[:200]}") from None
    parsed = _fields(_fields(wrapped)[2][0])
    return _node(parsed[2][0])


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Select(of) | Has(of):
            return (of,)
        case Call(_, parts) | ListOf(parts):
            return parts
        case MapOf(keys, values):
            return keys + values
        case Loop(_, over, _, test, result):
            return tuple(part for part in (over, test, result) if part)
    return ()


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


def _fields(message: bytes) -> dict[int, list[Any]]:
    """The library gives its tree only as a protocol buffer, and ships no classes for it.

    The field numbers used here are those of `cel/expr/syntax.proto` in the CEL specification.
    """
    found = defaultdict(list)
    fields: Any = UnknownFieldSet(Empty.FromString(message))
    for field in fields:
        found[field.field_number].append(field.data)
    return found


def _node(message: bytes) -> Node:
    kind, (body,) = max(_fields(message).items())
    parts = _fields(body)
    match kind:
        case 3:
            return _literal(parts)
        case 4:
            return Name(parts[1][0].decode().removeprefix("."))
        case 5:
            return Select(_node(parts[1][0]), parts[2][0].decode())
        case 6:
            arguments = tuple(map(_node, parts[1] + parts[3]))
            return _call(parts[2][0].decode(), arguments, method=bool(parts[1]))
        case 7:
            return ListOf(tuple(map(_node, parts[1])))
    entries = [_fields(entry) for entry in parts[2]]
    keys = tuple(_node(e[3][0]) if e[3] else Literal(e[2][0].decode()) for e in entries)
    values = MapOf(keys, tuple(_node(entry[4][0]) for entry in entries))
    # `Message{field: 1}` is CEL too, though no message is known here.
    return Call("{}", (values,)) if parts[1] else values


def _literal(parts: dict[int, list[Any]]) -> Literal:
    kind, (data,) = max(parts.items())
    match kind:
        case 1:
            return Literal(None)
        case 2:
            return Literal(bool(data))
        case 3 | 5:
            return Literal(struct.unpack("<q" if kind == 3 else "<d", struct.pack("<Q", data))[0])
        case 6:
            return Literal(data.decode())
    return Literal(data)


def _call(function: str, arguments: tuple[Node, ...], method: bool) -> Node:
    match arguments:
        case (Select(of, field),) if function == "has" and not method:
            return Has(of, field)
        case (over, Name(variable), test) if method and function in _TESTS:
            return Loop(function.replace("One", "_one"), over, variable, test)
        case (over, Name(variable), result) if method and function == "map":
            return Loop(function, over, variable, None, result)
        case (over, Name(variable), test, result) if method and function == "map":
            return Loop(function, over, variable, test, result)
    if not function.isidentifier():
        function = function.replace("_", "").removeprefix("@")
    return Call(function, arguments, method)
