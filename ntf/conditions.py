"""Conditions in CEL, made strict: a missing or mistyped field is an error, never `false`.

CEL itself would let `false && amout > 5` and `"6000" == 6000` pass quietly.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Annotated, Any

import cel
from pydantic import AfterValidator, Field

from ntf.errors import Invalid
from ntf.values import storable, suggest

_STRING = re.compile(r"""\b[rR]("[^"]*"|'[^']*')|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
_LOOP = re.compile(r"\.\s*(all|exists|exists_?[oO]ne|map|filter)\s*\(\s*(\w+)")
_LOOP_OVER = re.compile(rf"(?<![\w.)\]])([\w.]+)\s*{_LOOP.pattern}")
_PATH = r"(?<![\w.])([A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*)(?![\w.]|\s*\()"
_LITERAL = r'(""|-?\d[\w.]*|true\b|false\b)'
_COMPARE = r"\s*(?:[=!]=|[<>]=?)\s*"
_FIELD_FIRST = re.compile(rf"{_PATH}(?:{_COMPARE}|\s+in\s*\[\s*){_LITERAL}(?!\s*\.)")
_LITERAL_FIRST = re.compile(rf"(?<![\w.]){_LITERAL}{_COMPARE}{_PATH}(?!\s*\[)")
_FUNCTIONS = frozenset(
    {"size", "contains", "startsWith", "endsWith", "matches", "timestamp", "duration"}
    | {"int", "uint", "double", "string", "bytes"}
    | {"getFullYear", "getMonth", "getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear"}
    | {"getHours", "getMinutes", "getSeconds", "getMilliseconds"}
)
_TYPES = {"text": (str,), "a number": (int, float), "true or false": (bool,)}
_MISSING = object()


@dataclass(frozen=True)
class _Compiled:
    program: cel.Program
    fields: tuple[str, ...]  # that must be there
    types: tuple[tuple[str, str], ...]  # of fields that are compared with a literal
    loops: tuple[tuple[str, str], ...]  # each list that is looped over, and its variable


@lru_cache(maxsize=1024)
def _compile(source: str) -> _Compiled:
    try:
        program = cel.compile(source)
    except ValueError as error:
        cause = str(error).partition("ERROR: <input>:")[2].split(" expecting")[0].split("\n")[0]
        raise ValueError(f"is not valid CEL: {cause[:200]}") from None
    for function in program.functions():
        if function[0].isalpha() and function not in _FUNCTIONS:
            raise ValueError(f"unknown function {function!r}{suggest(function, _FUNCTIONS)}")

    code = _STRING.sub('""', source)
    _check_cost(code)
    names = set(program.variables()) - {variable for _, variable in _LOOP.findall(code)}
    guarded = re.findall(r"has\(\s*([\w.]+)\s*\)", code)
    nullable = re.findall(r"([\w.]+)\s*[=!]=\s*null\b", code)
    fields = [
        path
        for path in sorted({*names, *re.findall(_PATH, code)})
        if path.split(".")[0] in names
        and not any(f"{path}.".startswith(f"{guard}.") for guard in guarded)
        and not any(path.startswith(f"{parent}.") for parent in nullable)
    ]
    compared = _FIELD_FIRST.findall(code) + [pair[::-1] for pair in _LITERAL_FIRST.findall(code)]
    types = [(path, _type_of(literal)) for path, literal in compared if path not in nullable]
    loops = [(path, variable) for path, _, variable in _LOOP_OVER.findall(code)]
    return _Compiled(program, tuple(fields), tuple(types), tuple(loops))


def _type_of(literal: str) -> str:
    return "text" if literal == '""' else "true or false" if literal.isalpha() else "a number"


def _check_cost(code: str) -> None:
    """Each nested loop multiplies the work, and each further `map` can multiply the data."""
    loops = list(_LOOP.finditer(code))
    if sum(loop[1] == "map" for loop in loops) > 1:
        raise ValueError("may use map only once")
    for outer, inner in pairwise(loops):
        depth = 1
        for character in code[outer.end() : inner.start()]:
            depth += (character == "(") - (character == ")")
            if depth == 0:
                break
        if depth:
            raise ValueError(f"may not nest {inner[1]} inside {outer[1]}")


def _checked(source: str) -> str:
    _compile(storable(source))
    return source


Condition = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_checked)]


def evaluate(condition: str, values: Mapping[str, Any], field: str = "context") -> bool:
    """`values` are the condition's variables; `has(context.name)` asks after an optional one."""
    compiled = _compile(condition)
    scope = {field: dict(values), **values}

    def refuse(path: str, problem: str) -> Invalid:
        name = f"{field}.{path.removeprefix(f'{field}.')}"
        return Invalid.field(name, f"{problem} for the condition `{condition}`")

    for path in compiled.fields:
        if _look_up(scope, path) is _MISSING:
            raise refuse(path, "is required")
    for compared, expected in compiled.types:
        for path, value in _values_of(compared, scope, compiled.loops):
            if value is not _MISSING and type(value) not in _TYPES[expected]:
                raise refuse(path, f"must be {expected}")
    used = ", ".join(path for path in compiled.fields if path != field) or "value"
    try:
        result = compiled.program.execute(scope)
    except Exception as error:  # the library raises half a dozen built-in types
        hint = "; mixing whole and decimal numbers needs double(…)"
        cause = f"has the wrong type{hint}" if isinstance(error, TypeError) else "cannot be used"
        raise refuse(used, cause) from None
    if not isinstance(result, bool):
        raise refuse(used, "must give true or false")
    return result


def _values_of(
    path: str, scope: dict[str, Any], loops: tuple[tuple[str, str], ...]
) -> list[tuple[str, Any]]:
    """A field's value; for a loop's variable, its value in each item of the list."""
    name = path.split(".")[0]
    over, *others = {over for over, variable in loops if variable == name} or {""}
    items = _look_up(scope, over)
    # A name that serves two lists may rightly have two types, and is left to CEL.
    if others or not over or not isinstance(items, list):
        return [(path, _look_up(scope, path))]
    return [
        (f"{over}.{index}{path.removeprefix(name)}", _look_up({name: item}, path))
        for index, item in enumerate(items)
    ]


def _look_up(value: Any, path: str) -> Any:
    for name in path.split("."):
        value = value.get(name, _MISSING) if isinstance(value, dict) else _MISSING
    return value
