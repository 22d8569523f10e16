"""Checking a condition when it is saved, and judging it for a request or an event."""

from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field

from ntf.conditions import functions
from ntf.conditions.constants import check_constants, unknown_choice
from ntf.conditions.evaluation import Evaluation, Fault
from ntf.conditions.fields import paths_read, within
from ntf.conditions.parser import TooDeep, parse
from ntf.conditions.tree import Call, Loop, walk
from ntf.errors import Invalid
from ntf.limits import budget
from ntf.limits.budget import OverBudget, TooCostly
from ntf.phrases import Phrase
from ntf.schemas import same
from ntf.values import storable, suggest

# For all the conditions of a chain together.
SECONDS = 0.3
# On top of that, so that a chain is never refused for its length alone: 0.5 s at the very most.
_SECONDS_PER_CHARACTER = 1e-5


class Wanted(NamedTuple):
    """The kind of value that an expression must give."""

    name: str
    fits: Callable[[Any], bool]


TRUTH = Wanted(Phrase("true or false"), lambda value: isinstance(value, bool))


class InvalidCondition(Invalid):
    """The fault is in the condition, so no context can mend it."""

    code = "invalid_condition"


class UnknownChoice(InvalidCondition):
    code = "unknown_choice"


@lru_cache(maxsize=1024)
def _well_formed(source: str) -> str:
    """Stored conditions are read through this too, so new rules go in `check_condition`."""
    try:
        nodes = list(walk(parse(storable(source))))
    except TooDeep:
        return source
    for node, loops in nodes:
        if isinstance(node, Loop) and loops:
            raise ValueError(
                Phrase(
                    "may not nest %(inner)s inside %(outer)s",
                    inner=node.macro,
                    outer=loops[0].macro,
                )
            )
        name = node.function if isinstance(node, Call) else ""
        if name[:1].isalpha() and name != "in" and name not in functions.NAMES:
            raise ValueError(
                Phrase(
                    "unknown function %(name)r%(hint)s",
                    name=name,
                    hint=suggest(name, functions.NAMES),
                )
            )
    # One map on top of another can double a value each time. A total is only a number.
    totals = [n.arguments for n, _ in nodes if isinstance(n, Call) and n.function == "sum"]
    totalled = {id(argument) for arguments in totals for argument in arguments}
    maps = [node for node, _ in nodes if isinstance(node, Loop) and node.macro == "map"]
    if sum(id(node) not in totalled for node in maps) > 1:
        raise ValueError("may use map only once")
    return source


Condition = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_well_formed)]


def check_condition(condition: str, field: str, schema: Mapping[str, Any] | None = None) -> None:
    """Refuses a condition that is wrong for every context, or for every one that fits `schema`."""
    budget.extend(len(condition) * _SECONDS_PER_CHARACTER)
    try:
        with budget.limit(SECONDS):
            check_constants(condition)
            if schema and (problem := unknown_choice(condition, schema, "context")):
                raise UnknownChoice.field(field, _within(condition, problem))
    except TooDeep as error:
        raise InvalidCondition.field(field, str(error)) from None
    except ValueError as error:
        raise InvalidCondition.field(field, _within(condition, str(error))) from None
    except OverBudget:
        raise TooCostly.field(field, "takes too long to check") from None


def _within(condition: str, problem: str) -> Phrase:
    """A screen shows the problem beside the condition, so need not repeat it."""
    english = f"in the condition `{condition}`, {problem}"
    return Phrase("%(problem)s", problem=problem).in_api(english)


def evaluate(
    condition: str,
    values: Mapping[str, Any],
    field: str = "context",
    nullable: Collection[str] = (),
    given: Mapping[str, Any] | None = None,
) -> bool:
    """`values` are the condition's variables; `has(context.name)` asks after an optional one.

    A null in one of the `nullable` variables is no mistake, and simply equals nothing else.
    """
    budget.extend(len(condition) * _SECONDS_PER_CHARACTER)
    return bool(_work_out(condition, TRUTH, values, field, nullable, given))


def value_of(
    source: str, wanted: Wanted, context: Mapping[str, Any], given: Mapping[str, Any]
) -> Any:
    """For expressions about money and people. Their arithmetic is exact in decimal."""
    return _work_out(source, wanted, context, "context", (), given, True)


def _work_out(source: str, wanted: Wanted, values: Mapping[str, Any], field: str, *how: Any) -> Any:
    where = f"for the {'condition' if wanted is TRUTH else 'expression'} `{source}`"
    try:
        evaluation = Evaluation(source, values, field, *how)
        with budget.limit(SECONDS):
            result = evaluation.result()
    except TooDeep as error:
        problem = Phrase("cannot be judged: the condition %(problem)s", problem=str(error))
        raise Invalid.field(field, problem) from None
    except Fault as fault:
        problem = Phrase("%(problem)s, for a rule that depends on it", problem=fault.problem)
        raise Invalid.field(fault.field, problem.in_api(f"{fault.problem} {where}")) from None
    except OverBudget:
        problem = Phrase("takes too long to judge")
        raise TooCostly.field(evaluation.name(), problem.in_api(f"{problem} {where}")) from None
    if not wanted.fits(result):
        problem = Phrase("must give %(wanted)s", wanted=wanted.name)
        raise Invalid.field(evaluation.name(), problem.in_api(f"{problem} {where}"))
    return result


@lru_cache(maxsize=1024)
def reads(source: str, *path: str) -> bool:
    """Whether an expression may read that variable, or that field of it."""
    try:
        paths = paths_read(parse(source), tested=True)
    except TooDeep:
        return False
    return any(read[: len(path)] == path[: len(read)] for read in paths)


def reads_the_same(condition: str, one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Whether two contexts agree in every field that the condition reads."""
    try:
        paths = [within("context", path) for path in paths_read(parse(condition), tested=True)]
    except TooDeep:
        return True
    return all(same(_at(one, path), _at(other, path)) for path in paths)


def _at(value: Any, path: tuple[str, ...]) -> list[Any]:
    """Empty if there is no such field."""
    for name in path:
        if not isinstance(value, dict) or name not in value:
            return []
        value = value[name]
    return [value]
