"""Reads CEL's grammar into a tree.

The CEL libraries either hide their tree or, like Google's, stop at a sum of 32 terms.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NoReturn, TypeVar

from ntf.conditions import tokens
from ntf.conditions.tree import (
    Call,
    Has,
    ListOf,
    Literal,
    Loop,
    MapOf,
    Name,
    Node,
    Select,
    depth_of,
    path_of,
)
from ntf.phrases import Phrase

T = TypeVar("T")

# Whatever reads a tree may recurse into it, within Python's own limit.
MAX_DEPTH = 120
_LOOSEST_FIRST = ("||", "&&", "< <= > >= == != in", "+ -", "* / %")
_PRECEDENCE = {sign: n for n, signs in enumerate(_LOOSEST_FIRST) for sign in signs.split()}
_TESTS = ("all", "exists", "exists_one", "existsOne", "filter")
_NUMBER = re.compile(r"\.?\d.*(?<![uU])")


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(Phrase("is over the limit of %(most)s levels deep", most=MAX_DEPTH))


@lru_cache(maxsize=1024)
def parse(source: str) -> Node:
    """Raises ValueError, in words for whoever wrote the expression."""
    parser = _Parser(source)
    tree = parser.expression()
    parser.expect(tokens.END)
    if depth_of(tree) > MAX_DEPTH:
        raise TooDeep
    return tree


class _Parser:
    def __init__(self, source: str) -> None:
        self._tokens = tokens.split(source)
        self._next = next(self._tokens)
        self._depth = 0

    def expression(self) -> Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise TooDeep
        node = self._binary(0)
        if self._accept("?"):
            then = self._binary(0)
            self.expect(":")
            node = Call("?:", (node, then, self.expression()))
        self._depth -= 1
        return node

    def expect(self, kind: str) -> str:
        if self._next.kind != kind:
            self._refuse()
        return self._take().text

    def _binary(self, loosest: int) -> Node:
        left = self._unary()
        while (precedence := _PRECEDENCE.get(self._next.kind, -1)) >= loosest:
            sign = self._take().kind
            sides = [left, self._binary(precedence + 1)]
            while sign in ("&&", "||") and self._accept(sign):
                sides.append(self._binary(precedence + 1))
            left = _balanced(sign, sides)
        return left

    def _unary(self) -> Node:
        sign, count = self._next.kind, 0
        while sign in ("!", "-") and self._accept(sign):
            count += 1
        if sign == "-" and count % 2 and _NUMBER.fullmatch(self._next.text):
            return self._members(Literal(tokens.number(self._take(), negative=True)))
        node = self._members(self._primary())
        return Call(sign, (node,)) if count % 2 else node

    def _members(self, node: Node) -> Node:
        while True:
            if self._accept("["):
                node = Call("[]", (node, self.expression()))
                self.expect("]")
            elif self._accept("."):
                name = self.expect(tokens.NAME).strip("`")
                if self._accept("("):
                    node = _method(name, (node, *self._listed(self.expression, ")")))
                else:
                    node = Select(node, name)
            elif self._next.kind == "{" and path_of(node):
                # `Message{field: 1}` is CEL too, though no message is known here.
                node = Call("{}", (self._primary(),))
            else:
                return node

    def _primary(self) -> Node:
        if self._next.kind == tokens.CONSTANT:
            return Literal(tokens.value(self._take()))
        if self._accept("("):
            node = self.expression()
            self.expect(")")
            return node
        if self._accept("["):
            return ListOf(self._listed(self.expression, "]"))
        if self._accept("{"):
            entries = self._listed(self._entry, "}")
            return MapOf(tuple(key for key, _ in entries), tuple(value for _, value in entries))
        self._accept(".")
        name = self.expect(tokens.NAME)
        if not self._accept("("):
            return Name(name)
        match self._listed(self.expression, ")"):
            case (Select(of, field),) if name == "has":
                return Has(of, field)
            case arguments:
                return Call(name, arguments)

    def _entry(self) -> tuple[Node, Node]:
        key = self.expression()
        self.expect(":")
        return key, self.expression()

    def _listed(self, item: Callable[[], T], closing: str) -> tuple[T, ...]:
        items = []
        while not self._accept(closing):
            items.append(item())
            if self._next.kind != closing:
                self.expect(",")
        return tuple(items)

    def _accept(self, kind: str) -> bool:
        return self._next.kind == kind and bool(self._take())

    def _take(self) -> tokens.Token:
        taken, self._next = self._next, next(self._tokens, self._next)
        return taken

    def _refuse(self) -> NoReturn:
        if self._next.kind == tokens.END:
            raise ValueError(Phrase("ends too soon").in_api("is not valid CEL: it ends too soon"))
        raise tokens.invalid(self._next, Phrase("is not expected"))


def _balanced(sign: str, sides: Sequence[Node]) -> Node:
    """So that a long run of `||` makes a shallow tree."""
    if len(sides) == 1:
        return sides[0]
    middle = (len(sides) + 1) // 2
    return Call(sign, (_balanced(sign, sides[:middle]), _balanced(sign, sides[middle:])))


def _method(name: str, arguments: tuple[Node, ...]) -> Node:
    match arguments:
        case (over, Name(variable), test) if name in _TESTS:
            return Loop(name.replace("One", "_one"), over, variable, test)
        case (over, Name(variable), result) if name == "map":
            return Loop(name, over, variable, None, result)
        case (over, Name(variable), test, result) if name == "map":
            return Loop(name, over, variable, test, result)
    return Call(name, arguments, method=True)
