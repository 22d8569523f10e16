"""A rule as CEL. An optional field is guarded, so no request that fits the form is refused."""

import json
from typing import Any

from ntf.conditions.clauses.model import (
    JOINS,
    LINE,
    SIGNS,
    TAKES_NOTHING,
    Clause,
    Comparison,
    Guard,
    Join,
    Measure,
    Path,
    Rule,
    Subject,
)
from ntf.conditions.parser import parse
from ntf.conditions.tree import Name


def write(rule: Rule, whole: str = "context") -> str:
    written = []
    for clause in rule.clauses:
        join, terms = _terms(clause, whole)
        text = _joined(join, terms)
        apart = len(terms) > 1 and len(rule.clauses) > 1 and join != rule.join
        written.append(f"({text})" if apart else text)
    return _joined(rule.join, written)


def _joined(join: Join, terms: list[str]) -> str:
    return f" {JOINS[join]} ".join(terms)


def _terms(clause: Clause, whole: str) -> tuple[Join, list[str]]:
    passes = not clause.holds_when_empty
    terms = [_guard(guard, whole, passes) for guard in clause.subject.guards]
    if clause.subject.measure or clause.comparison not in TAKES_NOTHING:
        terms.append(_test(clause, whole))
    return "all" if passes else "any", terms


def _guard(guard: Guard, whole: str, passes: bool) -> str:
    if guard.null:
        return f"{_field(guard.path, whole)} {'!=' if passes else '=='} null"
    *above, name = guard.path
    parent = _field(tuple(above), whole) if above else whole
    if _is_name(name):
        return f"{'' if passes else '!'}has({parent}.{name})"
    return f"{_literal(name)} in {parent}" if passes else f"!({_literal(name)} in {parent})"


def _test(clause: Clause, whole: str) -> str:
    subject, comparison, value = clause.subject, clause.comparison, _literal(clause.value)
    if subject.measure is Measure.ANY_LINE and subject.column:
        each = _joined(*_terms(Clause(subject.column, comparison, clause.value), whole))
        return f"{_field(subject.path, whole)}.exists({LINE}, {each})"
    left = expression_for(subject, whole)
    if subject.kind == "boolean":
        return left if clause.value else f"!{left}"
    if comparison in SIGNS:
        return f"{left} {SIGNS[comparison]} {value}"
    if subject.kind == "text":
        return f"{'!' if comparison is Comparison.LACKS else ''}{left}.contains({value})"
    test = f"{value} in {left}" if subject.kind == "choices" else f"{left} in {value}"
    return f"!({test})" if clause.holds_when_empty else test


def expression_for(subject: Subject, whole: str = "context") -> str:
    """The field itself, or the count or total of a table."""
    field = _field(subject.path, whole)
    if subject.measure is Measure.COUNT:
        return f"size({field})"
    if column := subject.column:
        kept = _joined("all", [_guard(guard, whole, passes=True) for guard in column.guards])
        arguments = filter(None, (LINE, kept, _field(column.path, whole)))
        return f"{field}.map({', '.join(arguments)}).sum()"
    return field


def _field(path: Path, whole: str) -> str:
    first, *rest = path if _is_name(path[0]) else (whole, *path)
    return first + "".join(f".{n}" if _is_name(n) else f"[{_literal(n)}]" for n in rest)


def _is_name(text: str) -> bool:
    """The parser knows which words are reserved."""
    try:
        return text.isidentifier() and parse(text) == Name(text)
    except ValueError:
        return False


def _literal(value: Any) -> str:
    if type(value) is int and abs(value) >= 2**63:
        value = float(value)
    return json.dumps(value, ensure_ascii=False)
