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

# People to try together, and the reason they were found.
Candidates = tuple[list[str], str]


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
            return "is the requester"
        if person not in self.facts.people:
            return "is not in the directory"
        if not self.facts.active(person):
            return "is not active"
        if step.same_approver == "DIFFERENT_PERSON" and person in approved_by:
            return "approved an earlier step"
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
                    too_many = f"over the limit of {MAX_SEATS} approvers as {reason}"
                    return Route(reason=f"There are {len(route.approvers)} people, {too_many}")
                if route.approvers:
                    route.fell_back = bool(prefix)
                    after = f"Nobody is eligible as {tried[0]}. {prefix}: " if prefix else ""
                    route.reason = after + reason if after else reason[0].upper() + reason[1:]
                    return route
                tried.append(reason)
        route.reason = f"Nobody is eligible as {', or as '.join(dict.fromkeys(tried))}"
        return route

    def _finders(self, step: Step) -> Iterator[tuple[Finder, str]]:
        yield step, ""
        for alternate in step.alternates:
            yield alternate, "Alternate"
        if step.use_fallback:
            role = Arguments(role=self.facts.settings.fallback_approver_role)
            yield Finder(resolver=Resolver.ROLE_IN_SCOPE, resolver_args=role), "Fallback"

    def candidates(self, finder: Finder, left_out: dict[str, str]) -> list[Candidates]:
        """Whom a resolver finds, nearest scope first, before the test of eligibility."""
        arguments, requester = finder.resolver_args, self.facts.people[self.requester]
        match finder.resolver:
            case Resolver.REPORTING_MANAGER:
                return [(self._manager(1, left_out), "reporting manager")]
            case Resolver.SKIP_LEVEL_MANAGER:
                return [(self._manager(2, left_out), "skip-level manager")]
            case Resolver.MANAGER_AT_LEVEL:
                level = arguments.level or 1
                return [(self._manager(level, left_out), f"manager at level {level}")]
            case Resolver.DEPARTMENT_HEAD:
                head = self.facts.heads.get(requester.department or "")
                return [([head] if head else [], "department head")]
            case Resolver.ROLE_IN_SCOPE:
                return self.role_holders(arguments, requester)
            case Resolver.SPECIFIC_USER:
                return [(list(dict.fromkeys(arguments.people or ())), "named approver")]
            case Resolver.PROJECT_MANAGER:
                manager = self.facts.project_managers.get(self._named("project"))
                return [([manager] if manager else [], "project manager")]
            case Resolver.COUNTERPART:
                counterpart = self._named("counterpart")
                return [([counterpart] if counterpart else [], "counterpart")]

    def role_holders(self, arguments: Arguments, requester: Person) -> list[Candidates]:
        role, holders = arguments.role or "", self.facts.holders
        location, department = requester.location or "", requester.department or ""
        both = holders(role, location, department) if location and department else []
        org_wide = (holders(role), f"org-wide {role}")
        if arguments.scope in (None, "LOCATION") and location:
            near, where = holders(role, location), f"at {location}"
        elif arguments.scope == "DEPARTMENT" and department:
            near, where = holders(role, "", department), f"for {department}"
        else:
            return [org_wide]
        return [(sorted({*near, *both}), f"holder of {role} {where}"), org_wide]

    def _manager(self, level: int, left_out: dict[str, str]) -> list[str]:
        def active_managers() -> Iterator[str]:
            for manager in self.facts.managers(self.requester):
                if self.facts.active(manager):
                    yield manager
                else:
                    left_out[manager] = "is not active"

        return list(islice(active_managers(), level - 1, level))

    def _named(self, key: str) -> str:
        value = self.context.get(key)
        return value if isinstance(value, str) else ""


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
            _check_named(context, "counterpart", facts.people, "person")
        elif step.resolver is Resolver.PROJECT_MANAGER:
            _check_named(context, "project", facts.project_managers, "project")
    return list(steps)


def _check_named(context: Mapping[str, Any], key: str, known: Collection[str], kind: str) -> None:
    value = context.get(key)
    if not isinstance(value, str):
        raise Invalid.field(f"context.{key}", f"is required, as text that names a {kind}")
    if value not in known:
        problem = f"there is no {kind} {value[:200]!r}"
        raise Invalid.field(f"context.{key}", problem, code=f"unknown_{kind}")
