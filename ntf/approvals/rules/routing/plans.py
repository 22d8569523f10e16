"""Which steps a revision calls for. All are judged at once, so a bad field refuses the start."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ntf import conditions
from ntf.approvals.chains import Chain, Resolver, Step
from ntf.approvals.rules.facts import Facts
from ntf.approvals.rules.routing.expressions import Expressions, Filing
from ntf.approvals.rules.state import ApprovedLine, Group, Instance, Part
from ntf.errors import Invalid
from ntf.limits import budget
from ntf.phrases import Phrase

Holds = Callable[[Step, Group | None], bool]


@dataclass
class Plan:
    filing: Filing
    steps: list[int] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    skipped_parts: list[Part] = field(default_factory=list)
    lines: list[ApprovedLine] | None = None

    def adopt(self, instance: Instance, chain: Chain) -> None:
        """Puts an instance with no open step at the top of the chain."""
        instance.lines, instance.sees_requester = self.filing.lines, self.filing.sees_requester
        instance.applicable_steps, instance.approved_lines = self.steps, self.lines
        instance.parts, instance.skipped_parts = self.parts, self.skipped_parts
        instance.approvals, instance.ended = [], []
        instance.extended |= bool(instance.lines) or not chain.plain


def plan(chain: Chain, filing: Filing, facts: Facts, holds: Holds | None = None) -> Plan:
    chain.check_lines(filing.lines)
    expressions, made = Expressions.of(facts, filing), Plan(filing)
    if filing.lines:
        made.lines = [ApprovedLine(line.id, line.amount, line.amount) for line in expressions.lines]
    applies = holds or expressions.holds
    with budget.limit(conditions.SECONDS):
        for number, step in enumerate(chain.flat, 1):
            groups: list[Group | None] = list(expressions.groups(step.per)) if step.per else [None]
            applying = [group for group in groups if applies(step, group)]
            made.steps += [number] if applying else []
            made.skipped_parts += [Part(number, g) for g in groups if g and g not in applying]
            for group in applying:
                amount = _check_arguments(step, group, expressions, facts)
                made.parts += [Part(number, group, amount)] if group or step.limited else []
    for step in map(chain.step, made.steps):
        if step.resolver is Resolver.COUNTERPART:
            _check_named(filing.context, "counterpart", facts.people, Phrase("person"))
        elif step.resolver is Resolver.PROJECT_MANAGER and not step.resolver_args.project:
            _check_named(filing.context, "project", facts.project_managers, Phrase("project"))
    return made


def check_counterpart(chain: Chain, made: Plan) -> None:
    """Otherwise the fallback would consent in place of a colleague who was never named."""
    asked = any(chain.step(number).resolver is Resolver.COUNTERPART for number in made.steps)
    if asked and made.filing.context.get("counterpart") == made.filing.requester:
        problem = Phrase("must be someone other than the requester")
        raise Invalid.field("context.counterpart", problem, code="counterpart_is_requester")


def _check_arguments(step: Step, group: Group | None, found: Expressions, facts: Facts) -> Any:
    """Works out the step's arguments, and returns its amount if it has one."""
    amount = None
    kinds: dict[str, tuple[Collection[str], str]] = {
        "people": (facts.people, Phrase("person")),
        "department": (facts.heads, Phrase("department")),
        "project": (facts.project_managers, Phrase("project")),
    }
    for _, arguments in step.arguments():
        for argument, source in arguments.expressions():
            if argument == "amount":
                amount = found.value(step, group, argument, source)
                continue
            # A misspelt cost centre must not go to the fallback as if it had no head.
            known, kind = kinds[argument]
            names = found.names(step, group, argument, source)
            if unknown := next((name for name in names if name not in known), None):
                raise _unknown(step, source, kind, unknown)
    return amount


def _unknown(step: Step, source: str, kind: str, name: str) -> Invalid:
    if conditions.reads(source, "requester", "attributes"):
        problem = Phrase(
            "the step %(step_name)r finds no such %(kind)s in the requester's profile",
            step_name=step.title,
            kind=kind,
        )
        return Invalid.field("requester", problem, code=f"unknown_{kind}")
    problem = Phrase(
        "there is no %(kind)s %(name)r, for the step %(step_name)r",
        kind=kind,
        name=name[:200],
        step_name=step.title,
    )
    return Invalid.field("context", problem, code=f"unknown_{kind}")


def _check_named(context: Mapping[str, Any], key: str, known: Collection[str], kind: str) -> None:
    value = context.get(key)
    if not isinstance(value, str):
        problem = Phrase("is required, as text that names a %(kind)s", kind=kind)
        raise Invalid.field(f"context.{key}", problem)
    if value not in known:
        problem = Phrase("there is no %(kind)s %(name)r", kind=kind, name=value[:200])
        raise Invalid.field(f"context.{key}", problem, code=f"unknown_{kind}")
