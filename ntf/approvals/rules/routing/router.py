"""Finding a step's approvers. Real routing, preview and dry run all come through here."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

from ntf.approvals.chains import MAX_SEATS, Arguments, Finder, Resolver, Step
from ntf.approvals.rules.facts import Facts, Person
from ntf.approvals.rules.routing import limits
from ntf.approvals.rules.routing.expressions import Expressions, Filing
from ntf.approvals.rules.state import OpenStep
from ntf.errors import Invalid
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
    """Routes one open step of one request."""

    facts: Facts
    filing: Filing
    step: Step
    at: OpenStep
    # Those who must differ from this step's approvers, each with the reason.
    conflicts: Mapping[str, str] = field(default_factory=dict)

    def objection(self, person: str) -> str | None:
        """Why a person may not have a seat in this step, whatever its other seats are."""
        if person == self.filing.requester:
            return Phrase("is the requester")
        if person not in self.facts.people:
            return Phrase("is not in the directory")
        if not self.facts.active(person):
            return Phrase("is not active")
        return self.conflicts.get(person)

    def covers(self, person: str) -> bool:
        return limits.covers(self.facts, person, self.step, self.at)

    def route(self, seated: Collection[str] = ()) -> Route:
        """The first resolver to find anyone eligible wins. `seated` already have their seats."""
        route = Route()
        tried: list[str] = []
        for finder, prefix in self._finders(self.step):
            for people, reason in self.candidates(finder, route.left_out, seated):
                for person in people:
                    if objection := self.objection(person):
                        route.left_out[person] = objection
                    elif person in seated:
                        continue
                    elif prefix and not self.covers(person):
                        route.left_out[person] = limits.TOO_LOW
                    else:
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

    def candidates(
        self, finder: Finder, left_out: dict[str, str], seated: Collection[str] = ()
    ) -> list[Candidates]:
        """Whom a resolver finds, nearest scope first, before the test of eligibility."""
        arguments, requester = finder.resolver_args, self.facts.people[self.filing.requester]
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
                keys = self._given(arguments, "department", requester.department)
                return [(_posts(self.facts.heads, keys), Phrase("department head"))]
            case Resolver.ROLE_IN_SCOPE:
                return self.role_holders(arguments, requester)
            case Resolver.SPECIFIC_USER:
                return [(list(dict.fromkeys(arguments.named)), Phrase("named approver"))]
            case Resolver.PROJECT_MANAGER:
                keys = self._given(arguments, "project", self._named("project"))
                return [(_posts(self.facts.project_managers, keys), Phrase("project manager"))]
            case Resolver.COUNTERPART:
                counterpart = self._named("counterpart")
                return [([counterpart] if counterpart else [], Phrase("counterpart"))]
            case Resolver.EXPRESSION:
                return [(self._given(arguments, "people"), Phrase("person whom the step names"))]
            case Resolver.APPROVAL_LIMIT:
                return [self._climb(arguments, left_out, seated)]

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
            for manager in self.facts.managers(self.filing.requester):
                if self.facts.active(manager):
                    yield manager
                else:
                    left_out[manager] = Phrase("is not active")

        return list(islice(active_managers(), level - 1, level))

    def _climb(
        self, arguments: Arguments, left_out: dict[str, str], seated: Collection[str]
    ) -> Candidates:
        """The next manager to ask. Nobody is asked unless someone above can end the step."""
        qualified = Phrase("manager whose limit covers the amount")
        on_the_way = Phrase("manager on the way to one whose limit covers the amount")
        stood_in = {seat.filled_by for seat in self.at.seats if seat.within_limit}
        below: list[str] = []
        for manager in self.facts.managers(self.filing.requester):
            if manager in seated:
                if below and manager in stood_in and self.covers(manager):
                    return below[:1], on_the_way
            elif objection := self.objection(manager):
                left_out[manager] = objection
            elif self.covers(manager):
                return (below[:1], on_the_way) if below else ([manager], qualified)
            elif arguments.ask == "FIRST_QUALIFIED":
                left_out[manager] = limits.TOO_LOW
            else:
                below.append(manager)
        return [], qualified

    def _given(self, arguments: Arguments, name: str, default: str | None = None) -> list[str]:
        """What an argument's expression names; nothing, if a field has been cleared since."""
        if not isinstance(source := getattr(arguments, name), str):
            return [default] if default else []
        try:
            expressions = Expressions.of(self.facts, self.filing)
            return expressions.names(self.step, self.at.group, name, source)
        except Invalid:
            return []

    def _named(self, key: str) -> str:
        value = self.filing.context.get(key)
        return value if isinstance(value, str) else ""


def _posts(holders: Mapping[str, str | None], keys: list[str]) -> list[str]:
    return list(filter(None, map(holders.get, keys)))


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
