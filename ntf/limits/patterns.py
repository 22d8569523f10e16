"""Tenants' regular expressions, matched within the budget of the check that uses them.

Conditions take the dialect of Rust's engine, which never backtracks. Schemas take Python's, with
look-around and back-references, on an engine that can be stopped.
"""

import math
import re
from functools import lru_cache

import regex
from pydantic_core import SchemaError, SchemaValidator, core_schema

from ntf.limits import budget

_MAX_CONDITION_PATTERN = 1000
_MAX_UNROLLED = 50_000
# At worst, Rust's engine visits every part of the pattern for every character.
_SECONDS_PER_VISIT = 1e-8
_REPEAT = r"\+|\{0*(\d{1,10})(?:,0*(\d{0,10}))?\}"
_TOKEN = re.compile(rf"\\.|\[\^?\]?(?:\\.|[^]\\])*\]|{_REPEAT}|.", re.DOTALL)
# After the verbose flag, or in a comment or a class inside a class, a bracket may be no group.
_HIDES_GROUPS = re.compile(r"\(\?(?:[a-zA-Z]*x|#|V1)|\[:")


class BadPattern(ValueError):
    pass


def matches(pattern: str, text: str) -> bool:
    """For a condition."""
    engine, size = _linear(pattern)
    budget.check(expected=size * len(text) * _SECONDS_PER_VISIT)
    return engine.isinstance_python(text)


def search(pattern: str, text: str) -> bool:
    """For a schema. Running out of time raises OverBudget with the text."""
    compiled = backtracking(pattern)
    # The engine's clock counts the whole process, so it may stop while this thread has time left.
    while True:
        try:
            return bool(compiled.search(text, timeout=min(budget.check(), 1), concurrent=True))
        except TimeoutError:
            continue
        except (budget.OverBudget, MemoryError):
            raise budget.OverBudget(text) from None


@lru_cache(maxsize=128)
def backtracking(pattern: str) -> regex.Pattern[str]:
    # Compiling writes out each repetition that must occur, and cannot be stopped.
    if _unrolled(pattern, optional=False) > _MAX_UNROLLED:
        raise BadPattern("repeats too much")
    try:
        return regex.compile(pattern, cache_pattern=False)
    except (regex.error, RecursionError, OverflowError, ValueError):
        raise BadPattern("is not a regular expression") from None


@lru_cache(maxsize=64)
def _linear(pattern: str) -> tuple[SchemaValidator, int]:
    if len(pattern) > _MAX_CONDITION_PATTERN:
        raise BadPattern(f"is a pattern of over {_MAX_CONDITION_PATTERN:,} characters")
    try:
        engine = SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    except SchemaError:
        raise BadPattern("is not a regular expression, or needs look-around") from None
    return engine, _unrolled(pattern, optional=True)


def _unrolled(pattern: str, *, optional: bool) -> int:
    """About how long the pattern is with `a{2,3}` written as `aa`, or if `optional`, as `aaa`."""

    def times(repeat: re.Match[str]) -> int:
        if repeat[0] == "+":
            return 1 if optional else 2
        return max(int((optional and repeat[2]) or repeat[1]), 1)

    if _HIDES_GROUPS.search(pattern):
        # So assume the worst: that each repetition is inside the next.
        repeats = re.finditer(_REPEAT, re.sub(r"\s", "", pattern))
        return len(pattern) + math.prod(map(times, repeats))
    groups, last = [0], 0
    for token in _TOKEN.finditer(pattern):
        if token[0] == "(":
            groups.append(0)
        elif token[1] or token[0] == "+":
            groups[-1] += last * (times(token) - 1)
            last *= times(token)
        else:
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)
