"""The amount that a decision was about. Pure."""

from collections.abc import Iterable, Mapping
from typing import Any

from ntf.approvals.chains import Chain, Lines
from ntf.approvals.rules.routing.lines import read_lines
from ntf.approvals.rules.state import GroupKey
from ntf.errors import Invalid
from ntf.values.amounts import Number, is_number, total

Json = Mapping[str, Any]


def in_a_field(context: Json, chain: Chain, schema: Json | None) -> Number | None:
    """The field that the chain's limits go by, else `amount`, else the form's only money field."""
    limited = {step.resolver_args.amount or "" for step in chain.flat if step.limited}
    money = {
        name
        for name, field in (schema or {}).get("properties", {}).items()
        if isinstance(field, dict) and field.get("format") == "money"
    }
    for names in (limited, {"amount"}, money):
        if len(names) == 1 and is_number(value := _at(context, min(names))):
            return value
    return None


def _at(context: Json, path: str) -> Any:
    """A limit may go by a field inside another, such as `trip.cost` or `context.trip.cost`."""
    value: Any = context
    for name in path.removeprefix("context.").split("."):
        value = value.get(name) if isinstance(value, Mapping) else None
    return value


def of_lines(
    context: Json, declared: Lines, cuts: Iterable[Json], share: tuple[str, GroupKey] | None
) -> tuple[Number | None, Number | None]:
    """As claimed, and after `cuts`. A `share` is a field of a line, and its value in one group."""
    try:
        lines = read_lines(declared, context)
    except Invalid:  # The context was erased.
        return None, None
    lines = [line for line in lines if not share or line.fields.get(share[0]) == share[1]]
    latest = {cut["id"]: cut["approved"] for cut in cuts}
    claimed = total(line.amount for line in lines)
    return claimed, total(latest.get(line.id, line.amount) for line in lines)
