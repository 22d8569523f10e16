"""Works out an expression's value from its tree.

CEL's own runtime is not used: it finds `"4" == 4` false, cannot name the field at fault, and
cannot be stopped.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from ntf.conditions import comparisons, functions
from ntf.conditions.comparisons import NULL, ORDERINGS, TEXT, Unlike, Unordered, iso_form, kind
from ntf.conditions.fields import Path, fields_of, paths_read, within
from ntf.conditions.parser import parse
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
    path_of,
    run_of,
)
from ntf.limits import budget

# Characters and list items that functions and `+` may make, in all.
_MAX_MADE = 2_000_000


class Fault(Exception):
    """The expression has no value. That matters only where the answer depends on it."""

    def __init__(self, field: str, problem: str) -> None:
        self.field, self.problem = field, problem


class Mistyped(Fault):
    """A comparison that makes no sense, which matters wherever it stands."""


class Evaluation:
    """Of one expression. `values` are its variables, and `whole` names them all together.

    `given` are further variables, which no value hides. `exact` does arithmetic in decimal.
    """

    def __init__(
        self,
        source: str,
        values: Mapping[str, Any],
        whole: str,
        nullable: Collection[str] = (),
        given: Mapping[str, Any] | None = None,
        exact: bool = False,
    ) -> None:
        self._given, self._exact = given or {}, exact
        self._tree, self._fields = parse(source), fields_of(source, whole)
        self._may_be_null = self._fields.nullable | {(name,) for name in nullable}
        self._whole, self._made = whole, 0
        self._scope = {whole: dict(values), **values, **self._given}
        # For each loop under way, by its variable: the loop, and the index that it has reached.
        self._loops: dict[str, tuple[Loop, int]] = {}

    def result(self) -> Any:
        for path in self._fields.required:
            found: Any = self._scope
            for name in path:
                if not isinstance(found, dict) or name not in found:
                    raise Fault(self._spelt(path), "is required")
                found = found[name]
        return self._value(self._tree)

    def name(self, node: Node | None = None, inside: tuple[Any, ...] = ()) -> str:
        """The field that a node stands for, or else the fields that it is worked out from."""
        if node and (path := self._path(node)):
            return self._spelt(path + tuple(map(str, inside)))
        paths = [self._path_from(path) or path for path in paths_read(node or self._tree)]
        if node and not paths:
            return self.name()
        if paths and all(path[0] in self._given for path in paths):
            return ", ".join(map(self._spelt, paths))[:200]
        own = [".".join(within(self._whole, path)) for path in paths]
        return self._spelt((self._whole, ", ".join(filter(None, own)) or "value"))

    def _value(self, node: Node) -> Any:
        value = _BY_NODE[type(node)](self, node)
        if type(value) is int and value not in functions.WHOLE_NUMBERS:
            return self._apply(node, "double", [value])
        return value

    def _truth(self, node: Node) -> bool:
        if not isinstance(value := self._value(node), bool):
            raise Fault(self.name(node), "must be true or false")
        return value

    def _unneeded(self, node: Node) -> None:
        """The answer does not depend on this part, but its comparisons must still make sense."""
        try:
            self._value(node)
        except Mistyped:
            raise
        except Fault:
            pass

    def _variable(self, node: Name) -> Any:
        if node.name not in self._scope:
            raise Fault(self.name(node), "is required")
        return self._scope[node.name]

    def _select(self, node: Select | Has) -> Any:
        if not isinstance(parent := self._value(node.of), dict):
            raise Fault(self.name(node.of), "must be an object")
        if isinstance(node, Has):
            return node.field in parent
        if node.field not in parent:
            raise Fault(self.name(node), "is required")
        return parent[node.field]

    def _map(self, node: MapOf) -> dict[Any, Any]:
        keys = [self._value(key) for key in node.keys]
        if not {type(key) for key in keys} <= {str, int, bool} or len(set(map(kind, keys))) > 1:
            raise Mistyped(self.name(node), "must give keys that are all text or all whole numbers")
        return dict(zip(keys, map(self._value, node.values), strict=True))

    def _call(self, node: Call) -> Any:
        if node.function in ("&&", "||"):
            return self._logic(node.arguments, decisive=node.function == "||")
        if node.function == "?:":
            test, then, otherwise = node.arguments
            taken, other = (then, otherwise) if self._truth(test) else (otherwise, then)
            self._unneeded(other)
            return self._value(taken)
        first, operations = run_of(node)
        if operations:
            return self._arithmetic(self._value(first), operations)
        values = [self._value(argument) for argument in node.arguments]
        if node.function in ORDERINGS or node.function in ("==", "!=", "in"):
            return self._compare(node, *values)
        if node.function == "[]":
            return self._index(node, *values)
        budget.check()
        return self._apply(node, node.function, values)

    def _arithmetic(self, result: Any, operations: list[Call]) -> Any:
        for node in operations:
            budget.check()
            result = self._apply(node, node.function, [result, self._value(node.arguments[1])])
        return result

    def _apply(self, node: Node, function: str, values: list[Any]) -> Any:
        try:
            result = functions.call(function, values, self._exact)
        except functions.Unusable as error:
            raise Fault(self.name(node), str(error)) from None
        self._made += len(result) if isinstance(result, str | bytes | list) else 0
        if self._made > _MAX_MADE:
            raise budget.OverBudget
        return result

    def _logic(self, sides: Iterable[Node], decisive: bool) -> bool:
        """As in CEL, a side that decides the answer excuses the other, whichever comes first."""
        decided, fault = False, None
        for side in sides:
            try:
                decided |= self._truth(side) is decisive
            except Mistyped:
                raise
            except Fault as error:
                fault = fault or error
        if fault and not decided:
            raise fault
        return decided is decisive

    def _index(self, node: Call, parent: Any, key: Any) -> Any:
        if isinstance(parent, list) and type(key) is int:
            if 0 <= key < len(parent):
                return parent[key]
        elif not isinstance(parent, dict) or isinstance(key, list | dict):
            raise Fault(self.name(node), "has the wrong type")
        # The kinds must agree, since Python takes true for 1.
        elif key in parent and kind(key) == kind(next(iter(parent))):
            return parent[key]
        raise Fault(self.name(node), "is required" if self._path(node) else "is not a known key")

    def _loop(self, node: Loop) -> Any:
        if not isinstance(items := self._value(node.over), list | dict):
            raise Fault(self.name(node.over), "must be a list")
        outer = self._scope, self._loops
        self._scope, self._loops = dict(self._scope), dict(self._loops)
        try:
            each = self._bound(node, items)
            if (test := node.test) and node.macro in ("exists", "all"):
                return self._logic((test for _ in each), decisive=node.macro == "exists")
            passed = (item for item in each if node.test is None or self._truth(node.test))
            kept = [self._value(node.result) if node.result else item for item in passed]
        finally:
            self._scope, self._loops = outer
        return len(kept) == 1 if node.macro == "exists_one" else kept

    def _bound(self, node: Loop, items: Iterable[Any]) -> Iterator[Any]:
        """Each item, while the loop's variable stands for it."""
        for index, item in enumerate(items):
            budget.check()
            self._scope[node.variable], self._loops[node.variable] = item, (node, index)
            yield item

    def _compare(self, node: Call, left: Any, right: Any) -> bool:
        sign = node.function
        try:
            if sign in ORDERINGS:
                return comparisons.in_order(sign, left, right)
            if sign != "in":
                return comparisons.equal(left, right) is (sign == "==")
            if not isinstance(right, list | dict):
                raise Fault(self.name(node.arguments[1]), "must be a list")
            budget.check()
            return comparisons.is_in(left, right)
        except Unlike as error:
            if sign not in ORDERINGS and self._expects_null(node, left, right):
                return sign == "!="
            raise self._unlike(node, error) from None
        except Unordered:
            raise self._unordered(node, left, right) from None

    def _expects_null(self, node: Call, *values: Any) -> bool:
        """Null is compared only where the expression shows that its author thought of null."""
        return any(
            value is None and (isinstance(side, Literal) or self._nullable(side))
            for side, value in zip(node.arguments, values, strict=True)
        )

    def _nullable(self, node: Node) -> bool:
        path = path_of(node)
        return path is not None and within(self._whole, path) in self._may_be_null

    def _unlike(self, node: Call, error: Unlike) -> Fault:
        sides, inside = zip(*map(_narrowed, node.arguments, error.inside), strict=True)
        kinds = error.kinds
        # Blames a field before a constant, and then the likelier slip: null, or a number as text.
        suspicion = [
            (bool(paths_read(s)), k == NULL, k == TEXT) for s, k in zip(sides, kinds, strict=True)
        ]
        wrong, other = (1, 0) if suspicion[1] > suspicion[0] else (0, 1)
        problem = "must not be null" if kinds[other] == NULL else f"must be {kinds[other]}"
        if node.function == "in" and wrong and not error.inside[wrong]:
            problem = problem.replace("must be", "must be keyed by")
        if paths_read(sides[other]):
            problem += f", to match {self.name(sides[other], inside[other])},"
            problem += " or be tested with `!= null` first," if kinds[wrong] == NULL else ""
        # A null may be behind a guard, unless a plain field meets a constant with no test for it.
        plain = path_of(sides[wrong]) in self._fields.required and not self._nullable(sides[wrong])
        unguarded = plain and isinstance(node.arguments[other], Literal)
        failure = Fault if NULL in kinds and not unguarded else Mistyped
        return failure(self.name(sides[wrong], inside[wrong]), problem)

    def _unordered(self, node: Call, left: Any, right: Any) -> Fault:
        if not isinstance(left, str):
            failure = Fault if left is None else Mistyped
            return failure(self.name(node.arguments[0]), "must be a number or a date")
        first, second = node.arguments
        wrong = second if iso_form(left) or not paths_read(first) else first
        # An empty or stand-in date may be behind a guard, as in `end != "" && end > start`.
        excusable = not (left and right) or iso_form(left) or iso_form(right)
        problem = "is text, which has no order: give two numbers or two ISO dates"
        return (Fault if excusable else Mistyped)(self.name(wrong), problem)

    def _path(self, node: Node) -> Path | None:
        """Where in the values a node is, going by the items that its loops have reached."""
        match node:
            case Name(name):
                return self._path_from((name,))
            case Select(of, step) | Call("[]", (of, Literal(step))):
                parent = self._path(of)
                return parent and (*parent, str(step))
            case Call("?:", (test, then, otherwise)):
                return self._path(then if self._truth(test) else otherwise)
        return None

    def _path_from(self, path: Path) -> Path | None:
        if path[0] not in self._loops:
            return path
        loop, index = self._loops[path[0]]
        if over := path_of(loop.over):
            return (*over, str(index), *path[1:])
        lists = paths_read(loop.over)
        return (*lists[0], "*", *path[1:]) if lists else None

    def _spelt(self, path: Path) -> str:
        whole = path if path[0] in self._given else (self._whole, *within(self._whole, path))
        return ".".join(whole)[:200]


def _narrowed(node: Node, inside: tuple[Any, ...]) -> tuple[Node, tuple[Any, ...]]:
    """The part of a written list or object that `inside` leads to, and the rest of the way."""
    if inside and isinstance(node, ListOf):
        return _narrowed(node.items[inside[0]], inside[1:])
    if inside and isinstance(node, MapOf) and (key := Literal(inside[0])) in node.keys:
        return _narrowed(node.values[node.keys.index(key)], inside[1:])
    return node, inside


_BY_NODE: dict[type, Any] = {
    Literal: lambda _, node: node.value,
    Name: Evaluation._variable,
    Select: Evaluation._select,
    Has: Evaluation._select,
    Call: Evaluation._call,
    ListOf: lambda self, node: [self._value(item) for item in node.items],
    MapOf: Evaluation._map,
    Loop: Evaluation._loop,
}
