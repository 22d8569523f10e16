"""Finding a step's approvers. Real routing, preview and dry run all come through here."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from ntf import conditions
from ntf.approvals.chains import MAX_SEATS, Arguments, Chain, Finder, Resolver, Step
from ntf.approvals.rules.facts import Facts, Person
from ntf.errors import Invalid
from ntf.limits import budget
from ntf.phrases import Phrase

# People to try together, and the reason they were found.
Candidates = tuple[list[str], Phrase]


@dataclass
class Route:
    approvers: list[str] = field(default_factory=list)
    reason: str = ""
    left_out: dict[str, str] = field(default_factory=dict)
    # Found by an alternate or the fallback role, not by the step's own resolver.
    fell_back: bool = False


@dataclass(frozen=True)
class Router:
    """Routes one request."""

    facts: Facts
    requester: str
    context: Mapping[str, Any]

    def objection(self, person: str, step: Step, approved_by: Collection[str]) -> str | None:
        """Why a person may not have a seat in this step, whatever its other seats are."""
        if person == self.requester:
            return Phrase("is the requester")
        if person not in self.facts.people:
            return Phrase("is not in the directory")
        if not self.facts.active(person):
            return Phrase("is not active")
        if step.same_approver == "DIFFERENT_PERSON" and person in approved_by:
            return Phrase("approved an earlier step")
        return None

    def route(
        self, step: Step, approved_by: Collection[str], seated: Collection[str] = ()
    ) -> Route:
        """The first resolver to find anyone eligible wins. `seated` already have their seats."""
        route = Route()
        tried: list[str] = []
        for finder, prefix in self._finders(step):
            for people, reason in self.candidates(finder, route.left_out):
                for person in people:
                    if objection := self.objection(person, step, approved_by):
                        route.left_out[person] = objection
                    elif person not in seated:
                        route.approvers.append(person)
                if len(route.approvers) > MAX_SEATS:
                    return Route(reason=_too_many(len(route.approvers), reason))
                if route.approvers:
                    route.fell_back = bool(prefix)
                    route.reason = (
                        _instead_of(tried[0], prefix, reason) if prefix else reason.capitalised()
                    )
                    return route
                tried.append(reason)
        route.reason = _nobody(tried)
        return route

    def _finders(self, step: Step) -> Iterator[tuple[Finder, str]]:
        yield step, ""
        for alternate in step.alternates:
            yield alternate, Phrase("Alternate")
        if step.use_fallback:
            role = Arguments(role=self.facts.settings.fallback_approver_role)
            yield Finder(resolver=Resolver.ROLE_IN_SCOPE, resolver_args=role), Phrase("Fallback")

    def candidates(self, finder: Finder, left_out: dict[str, str]) -> list[Candidates]:
        """Whom a resolver finds, nearest scope first, before the test of eligibility."""
        arguments, requester = finder.resolver_args, self.facts.people[self.requester]
        match finder.resolver:
            case Resolver.REPORTING_MANAGER:
                return [(self._manager(1, left_out), Phrase("reporting manager"))]
            case Resolver.SKIP_LEVEL_MANAGER:
                return [(self._manager(2, left_out), Phrase("skip-level manager"))]
            case Resolver.MANAGER_AT_LEVEL:
                level = arguments.level or 1
                return [
                    (
                        self._manager(level, left_out),
                        Phrase("manager at level %(level)s", level=level),
                    )
                ]
            case Resolver.DEPARTMENT_HEAD:
                head = self.facts.heads.get(requester.department or "")
                return [([head] if head else [], Phrase("department head"))]
            case Resolver.ROLE_IN_SCOPE:
                return self.role_holders(arguments, requester)
            case Resolver.SPECIFIC_USER:
                return [(list(dict.fromkeys(arguments.people or ())), Phrase("named approver"))]
            case Resolver.PROJECT_MANAGER:
                manager = self.facts.project_managers.get(self._named("project"))
                return [([manager] if manager else [], Phrase("project manager"))]
            case Resolver.COUNTERPART:
                counterpart = self._named("counterpart")
                return [([counterpart] if counterpart else [], Phrase("counterpart"))]

    def role_holders(self, arguments: Arguments, requester: Person) -> list[Candidates]:
        role, holders = arguments.role or "", self.facts.holders
        location, department = requester.location or "", requester.department or ""
        both = holders(role, location, department) if location and department else []
        org_wide = (holders(role), Phrase("org-wide %(role)s", role=role))
        if arguments.scope in (None, "LOCATION") and location:
            near = holders(role, location)
            reason = Phrase("holder of %(role)s at %(location)s", role=role, location=location)
        elif arguments.scope == "DEPARTMENT" and department:
            near = holders(role, "", department)
            reason = Phrase(
                "holder of %(role)s for %(department)s", role=role, department=department
            )
        else:
            return [org_wide]
        return [(sorted({*near, *both}), reason), org_wide]

    def _manager(self, level: int, left_out: dict[str, str]) -> list[str]:
        def active_managers() -> Iterator[str]:
            for manager in self.facts.managers(self.requester):
                if self.facts.active(manager):
                    yield manager
                else:
                    left_out[manager] = Phrase("is not active")

        return list(islice(active_managers(), level - 1, level))

    def _named(self, key: str) -> str:
        value = self.context.get(key)
        return value if isinstance(value, str) else ""


def _too_many(count: int, found: str) -> Phrase:
    return Phrase(
        "There are %(count)s people, over the limit of %(most)s approvers as %(found)s",
        count=count,
        most=MAX_SEATS,
        found=found,
    )


def _instead_of(first: str, way: str, found: str) -> Phrase:
    return Phrase(
        "Nobody is eligible as %(first)s. %(way)s: %(found)s", first=first, way=way, found=found
    )


def _nobody(tried: list[str]) -> Phrase:
    first, *others = dict.fromkeys(tried)
    for other in others:
        first = Phrase("%(first)s, or as %(other)s", first=first, other=other)
    return Phrase("Nobody is eligible as %(tried)s", tried=first)


def applicable_steps(
    chain: Chain,
    context: Mapping[str, Any],
    facts: Facts,
    holds: Callable[[str, Mapping[str, Any]], bool] = conditions.evaluate,
) -> list[int]:
    """Judges every condition at once, so that a bad field refuses the start and not step 3."""
    with budget.limit(conditions.SECONDS):
        steps = {
            number: step
            for number, step in enumerate(chain.steps, 1)
            if step.condition is None or holds(step.condition, context)
        }
    for step in steps.values():
        if step.resolver is Resolver.COUNTERPART:
            _check_named(context, "counterpart", facts.people, Phrase("person"))
        elif step.resolver is Resolver.PROJECT_MANAGER:
            _check_named(context, "project", facts.project_managers, Phrase("project"))
    return list(steps)


def check_counterpart(
    chain: Chain, applicable: Collection[int], context: Mapping[str, Any], requester: str
) -> None:
    """Otherwise the fallback would consent in place of a colleague who was never named."""
    asked = any(chain.steps[number - 1].resolver is Resolver.COUNTERPART for number in applicable)
    if asked and context.get("counterpart") == requester:
        problem = Phrase("must be someone other than the requester")
        raise Invalid.field("context.counterpart", problem, code="counterpart_is_requester")


def _check_named(context: Mapping[str, Any], key: str, known: Collection[str], kind: str) -> None:
    value = context.get(key)
    if not isinstance(value, str):
        problem = Phrase("is required, as text that names a %(kind)s", kind=kind)
        raise Invalid.field(f"context.{key}", problem)
    if value not in known:
        problem = Phrase("there is no %(kind)s %(name)r", kind=kind, name=value[:200])
        raise Invalid.field(f"context.{key}", problem, code=f"unknown_{kind}")
