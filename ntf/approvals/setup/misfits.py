"""Where one step disagrees with its type's form and lines, or with the person fields."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from ntf.approvals.chains import Lines, Resolver, Step
from ntf.conditions.fit import TRUTH, Misfit, Problem, misfits, misfits_at
from ntf.directory.fields.attributes import Fields
from ntf.forms import read_form
from ntf.schemas.shapes import Shape

Schema = Mapping[str, Any] | None

# The types that each of a step's expressions may give.
GIVES = {
    "condition": TRUTH,
    "amount": ("number",),
    "people": ("string", "array"),
    "department": ("string",),
    "project": ("string",),
}
# The field of the context in which a resolver looks for its approver.
_READS = {Resolver.COUNTERPART: "counterpart", Resolver.PROJECT_MANAGER: "project"}
_MISSING = (Problem.UNDECLARED, Problem.UNKNOWN)
_JSON_TYPES = {"NUMBER": "number", "BOOLEAN": "boolean"}


class Lack(Enum):
    CUTS = "lets approvers cut lines, which the request type does not allow"
    GROUPS = "reads group, which only a step with `per` has"


@dataclass(frozen=True)
class OfRequester:
    """A misfit with the person fields, not with the form."""

    misfit: Misfit

    def __str__(self) -> str:
        name, meant = ".".join(self.misfit.path), self.misfit.other
        if self.misfit.problem not in _MISSING:
            return f"reads {self.misfit}"
        hint = f"; did you mean {meant!r}?" if meant else ""
        return f"reads {name}, which is not a person field{hint}"


Cause = Misfit | Lack | OfRequester


def misfits_of(
    step: Step, schema: Schema, lines: Lines | None, person_fields: Fields | None
) -> Iterator[tuple[str, Cause]]:
    """Each with its part of the step. Without `person_fields`, `requester` is the form's own."""
    yield from _of_expressions(step, schema, lines, person_fields)
    form = Shape.of(schema, schema)
    if (name := _READS.get(step.resolver)) and form.is_plain and not step.resolver_args.project:
        if name not in form.names:
            yield "resolver", Misfit(Problem.UNDECLARED, (name,))
        elif form.field(name).types - {"string"}:
            yield "resolver", Misfit(Problem.WRONG_TYPE, (name,))
        elif not form.requires(name) and not step.condition:
            yield "resolver", Misfit(Problem.OPTIONAL, (name,))
    if step.per and lines:
        found = misfits_at((lines.field, step.per), schema)
        yield from (("per", m) for m in found if m.problem in _MISSING or len(m.path) > 1)
    if step.can_adjust and not (lines and lines.adjustable):
        yield "can_adjust", Lack.CUTS
    for rule, names in step.keep_approval or ():
        # The console adds a note to every form that has none.
        found = [m for name in names if name != "note" for m in misfits_at(name.split("."), schema)]
        yield from ((f"keep_approval.{rule}", m) for m in found if m.problem in _MISSING)


def _of_expressions(
    step: Step, schema: Schema, lines: Lines | None, person_fields: Fields | None
) -> Iterator[tuple[str, Cause]]:
    variables = {}
    if person_fields is not None:
        variables["requester"] = _requester(person_fields)
    if step.per:
        variables["group"] = _group(schema, lines, step.per)
    for part, source in step.expressions():
        gives = GIVES[part.rpartition(".")[2]]
        for misfit in misfits(source, schema, gives=gives):
            if misfit.path[:1] and misfit.path[0] in variables:
                continue
            ungrouped = lines and misfit.path == ("group",) and misfit.problem in _MISSING
            yield part, Lack.GROUPS if ungrouped else misfit
        for misfit in misfits(source, _object(variables), gives=gives) if variables else ():
            if not misfit.path or misfit.path[0] not in variables:
                continue
            if misfit.path[0] == "requester":
                yield part, OfRequester(misfit)
            elif misfit.path == ("group", "key") and lines and step.per:
                yield part, replace(misfit, path=(lines.field, step.per))
            else:
                yield part, misfit


def _requester(fields: Fields) -> dict[str, Any]:
    own = {key: {"type": _JSON_TYPES.get(field.type, "string")} for key, field in fields.items()}
    text = {"type": "string"}
    return _object({"id": text, "department": text, "location": text, "attributes": _object(own)})


def _group(schema: Schema, lines: Lines | None, per: str) -> dict[str, Any]:
    tables = (field for field in read_form(schema) if lines and field.key == lines.field)
    columns = (column for table in tables for column in table.columns if column.key == per)
    choices = [value for column in columns for value, _ in column.choices]
    key = {"enum": choices} if choices else {}
    return _object({"key": key, "amount": {"type": "number"}, "lines": {"type": "array"}})


def _object(properties: Mapping[str, Any]) -> dict[str, Any]:
    closed = {"type": "object", "additionalProperties": False}
    return closed | {"properties": properties, "required": list(properties)}
