"""Finding a rule in a condition's tree, whoever wrote it. What is not one gives None."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ntf.conditions.clauses.model import (
    JOINS,
    LINE,
    SIGNS,
    Clause,
    Comparison,
    Guard,
    Join,
    Measure,
    Path,
    Rule,
    Subject,
)
from ntf.conditions.fields import within
from ntf.conditions.parser import parse
from ntf.conditions.tree import Call, Has, ListOf, Literal, Loop, Node, Select, path_of

_BY_SIGN = {sign: comparison for comparison, sign in SIGNS.items()}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_NEGATED = {Comparison.ONE_OF: Comparison.NONE_OF, Comparison.CONTAINS: Comparison.LACKS}


class _NotARule(Exception):
    pass


def read(source: str, subjects: Iterable[Subject], whole: str = "context") -> Rule | None:
    """A clause whose guard is missing is read too, so that writing it again mends it."""
    try:
        tree = parse(source)
    except ValueError:
        return None
    join = _join_of(tree)
    try:
        clauses = tuple(_Reader(list(subjects), whole).clauses(tree, join))
    except _NotARule:
        return None
    return Rule(join if len(clauses) > 1 else "all", clauses)


def _join_of(node: Node) -> Join:
    match node:
        case Call("||") | Call("==", (_, Literal(None))) | Call("!"):
            return "any"
    return "all"


def _terms(node: Node, sign: str) -> Iterator[Node]:
    if isinstance(node, Call) and node.function == sign:
        for side in node.arguments:
            yield from _terms(side, sign)
    else:
        yield node


@dataclass(frozen=True)
class _Reader:
    subjects: list[Subject]
    whole: str
    variable: str | None = None  # Inside a loop, where only its line can be read.

    def clauses(self, node: Node, join: Join) -> Iterator[Clause]:
        """`has(a) && a > 5` is one clause. A guard that guards nothing is a clause of its own."""
        passes = join == "all"
        waiting: list[Guard] = []
        for term in _terms(node, JOINS[join]):
            if guard := self._guard(term, passes):
                waiting.append(guard)
                continue
            clause = self._clause(term, passes)
            if clause.holds_when_empty is not passes:
                while waiting and _leads_to(waiting[-1], clause.subject.path):
                    waiting.pop()
            yield from self._presences(waiting, passes)
            yield clause
            waiting = []
        yield from self._presences(waiting, passes)

    def _only_clause(self, node: Node) -> Clause:
        match list(self.clauses(node, _join_of(node))):
            case [clause]:
                return clause
        raise _NotARule

    def _clause(self, node: Node, passes: bool) -> Clause:
        if guard := self._guard(node, not passes):
            [clause] = self._presences([guard], not passes)
            return clause
        clause = self._test(node)
        if not clause.is_whole:
            raise _NotARule
        return clause

    def _presences(self, guards: list[Guard], passes: bool) -> Iterator[Clause]:
        for at, guard in enumerate(guards):
            after = guards[at + 1 : at + 2]
            if after and after != [guard] and _leads_to(guard, after[0].path):
                continue
            subject = self._subject(guard.path)
            # `has` alone lets a null through, and "is filled in" does not.
            if subject.guards[-1:] != (guard,) or Comparison.FILLED not in subject.comparisons:
                raise _NotARule
            yield Clause(subject, Comparison.FILLED if passes else Comparison.EMPTY)

    def _guard(self, node: Node, passes: bool) -> Guard | None:
        match node:
            case Call("!", (inner,)) if not passes:
                return self._guard(inner, passes=True)
            case Has(of, name) if passes:
                return Guard(self._path(Select(of, name)))
            case Call("in", (Literal(str(name)), of)) if passes and not self._is_list(of):
                return Guard(self._path(Select(of, name)))
            case Call(sign, (field, Literal(None))) if sign == ("!=" if passes else "=="):
                return Guard(self._path(field), null=True)
        return None

    def _is_list(self, node: Node) -> bool:
        path = self._path(node)
        return any(s.path == path and s.kind == "choices" for s in self.subjects)

    def _test(self, node: Node) -> Clause:
        match node:
            case Call("&&" | "||"):
                return self._only_clause(node)
            case Call("!", (inner,)) if path_of(inner):
                return Clause(self._subject(self._path(inner)), Comparison.IS, False)
            case Call("!", (inner,)):
                clause = self._test(inner)
                guarded = isinstance(inner, Call) and inner.function in JOINS.values()
                if clause.comparison in _NEGATED and not (guarded or clause.subject.measure):
                    return Clause(clause.subject, _NEGATED[clause.comparison], clause.value)
            case Call(sign, (Literal() as left, right)) if sign in _BY_SIGN:
                return Clause(self._measured(right), _BY_SIGN[_MIRRORED[sign]], left.value)
            case Call(sign, (left, right)) if sign in _BY_SIGN:
                return Clause(self._measured(left), _BY_SIGN[sign], _value(right))
            case Call("in", (field, ListOf(items))):
                return Clause(self._measured(field), Comparison.ONE_OF, list(map(_value, items)))
            case Call("in", (value, field)) if self._is_list(field):
                return Clause(self._measured(field), Comparison.CONTAINS, _value(value))
            case Call("contains", (field, value)) if not self._is_list(field):
                return Clause(self._measured(field), Comparison.CONTAINS, _value(value))
            case Loop("exists", over, variable, test) if test:
                each = self._inside(over, variable, Measure.ANY_LINE)._only_clause(test)
                subject = self._subject(self._path(over), Measure.ANY_LINE, each.subject)
                return Clause(subject, each.comparison, each.value)
        return Clause(self._subject(self._path(node)), Comparison.IS, True)

    def _measured(self, node: Node) -> Subject:
        match node:
            case Call("size", (table,)):
                return self._subject(self._path(table), Measure.COUNT)
            case Call("sum", (Loop("map", over, variable, kept, result),)) if result:
                lines = self._inside(over, variable, Measure.TOTAL)
                column = lines._subject(lines._path(result))
                guards = [lines._guard(term, True) for term in _terms(kept, "&&")] if kept else []
                if not all(guard and _leads_to(guard, column.path) for guard in guards):
                    raise _NotARule
                return self._subject(self._path(over), Measure.TOTAL, column)
        return self._subject(self._path(node))

    def _inside(self, over: Node, variable: str, measure: Measure) -> "_Reader":
        table = self._path(over), measure
        columns = [s.column for s in self.subjects if s.column and (s.path, s.measure) == table]
        return _Reader(columns, self.whole, variable)

    def _path(self, node: Node) -> Path:
        path = path_of(node)
        if not path or self.variable not in (None, path[0]):
            raise _NotARule
        return (LINE, *path[1:]) if self.variable else within(self.whole, path)

    def _subject(
        self, path: Path, measure: Measure | None = None, column: Subject | None = None
    ) -> Subject:
        for subject in self.subjects:
            if (subject.path, subject.measure, subject.column) == (path, measure, column):
                return subject
        raise _NotARule


def _leads_to(guard: Guard, path: Path) -> bool:
    return path[: len(guard.path)] == guard.path


def _value(node: Node) -> Any:
    if not isinstance(node, Literal):
        raise _NotARule
    return node.value
