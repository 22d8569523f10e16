"""Trying each case on the real rules, and comparing what happens with what was expected."""

from dataclasses import dataclass

from ntf.approvals.chains import Chain
from ntf.approvals.rules.change import Registration
from ntf.approvals.rules.commands.requests import check_fit, check_parties
from ntf.approvals.rules.facts import Facts
from ntf.approvals.rules.preview import Previewer, StepPreview
from ntf.approvals.setup.request_types import RequestType
from ntf.approvals.setup.versions import Definition
from ntf.approvals.testing.cases import Case, Route, RouteTests
from ntf.approvals.testing.directory import plain
from ntf.errors import Forbidden, Invalid, NtfError
from ntf.schemas import check_schema

BLOCKED = "BLOCKED"


@dataclass(frozen=True)
class Trial:
    """What became of a case: a route, with the preview that explains it, or a refusal."""

    case: Case
    passed: bool
    route: Route | None = None
    steps: tuple[StepPreview, ...] = ()
    refusal: NtfError | None = None


def run(tests: RouteTests, definition: Definition) -> list[Trial]:
    """Raises `Invalid` for a chain that could not be published, so that no case passes by it."""
    chain, facts = definition.chain, tests.facts()
    type = RequestType.new(definition.key).after(definition.type).after(tests.type)
    if type.context_schema is not None:
        check_schema(type.context_schema, "type.context_schema")
    chain.check_conditions(type.context_schema)
    chain.check_lines(type.lines)
    chain.check_limits(tests.person_fields)
    for arguments in chain.arguments():
        for person in arguments.named:
            tests.check_known("steps", person)
    for number, case in enumerate(tests.cases):  # Or a misspelt id could pass for a refusal.
        tests.check_known(f"cases.{number}.requester", case.requester)
        tests.check_known(f"cases.{number}.initiator", case.initiator or case.requester)
    return [_try(case, definition, type.for_routing(), facts) for case in tests.cases]


def _try(case: Case, definition: Definition, type: Registration, facts: Facts) -> Trial:
    chain, context = definition.chain, plain(case.context)
    initiator = case.initiator or case.requester
    try:
        check_parties(facts, case.requester, initiator)
        check_fit(chain, type.context_schema, context)
        previewer = Previewer(definition.key, chain, context, facts, type)
        steps = tuple(previewer.as_filed(case.requester, initiator))
    except (Invalid, Forbidden) as error:
        wanted = case.refused
        expected = wanted is not None and (wanted == error.code or wanted in error.message)
        return Trial(case, expected, refusal=error)
    route = _route(chain, steps)
    passed = case.route is not None and _comparable(chain, case.route) == _comparable(chain, route)
    return Trial(case, passed, route, steps)


def _route(chain: Chain, steps: tuple[StepPreview, ...]) -> Route:
    """A step goes in the item after the last one that it waits for."""
    route: Route = []
    items: dict[int, int] = {}
    for step in (step for step in steps if step.applies):
        earlier = (items[number] for number in chain.waits_for[step.step] if number in items)
        items[step.step] = item = max(earlier, default=-1) + 1
        if item == len(route):
            route.append({})
        groups = {str(g.group.key): _people(g) for g in step.groups if g.group and g.applies}
        route[item][str(step.step_id)] = groups or _people(step)
    return route


def _people(step: StepPreview) -> list[str]:
    if step.blocked:
        return [BLOCKED]
    return [
        f"{person} (automatic)" if person in step.automatic else person
        for person in dict.fromkeys(step.approvers + step.automatic)
    ]


def _comparable(chain: Chain, route: Route) -> Route:
    """The order of a step's people counts only where they are asked in turn."""
    in_turn = {step.id for step in chain.flat if step.limited}

    def arranged(id: str, people: list[str]) -> list[str]:
        return people if id in in_turn else sorted(people)

    return [
        {
            id: {key: arranged(id, people) for key, people in asked.items()}
            if isinstance(asked, dict)
            else arranged(id, asked)
            for id, asked in item.items()
        }
        for item in route
    ]
