"""What the rules know of the directory at one moment."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ntf.approvals.chains.proposals import PROPOSAL
from ntf.directory.hours.working_time import Calendar
from ntf.tenant_settings import TenantSettings

MAX_HOPS = 3


class Person(NamedTuple):
    id: str
    status: str = "ACTIVE"
    manager: str | None = None
    department: str | None = None
    location: str | None = None
    attributes: Mapping[str, Any] = {}


class Holding(NamedTuple):
    """A role grant. An empty location or department means any."""

    person: str
    role: str
    location: str = ""
    department: str = ""


@dataclass(frozen=True)
class Delegation:
    """One that is in force now. No request types means all of them."""

    delegator: str
    delegate: str
    request_types: tuple[str, ...] | None = None


class Facts:
    def __init__(
        self,
        settings: TenantSettings,
        people: Iterable[Person],
        holdings: Iterable[Holding] = (),
        heads: Mapping[str, str | None] | None = None,
        project_managers: Mapping[str, str | None] | None = None,
        delegations: Iterable[Delegation] = (),
        calendars: Mapping[str, Calendar] | None = None,
    ) -> None:
        self.settings = settings
        self.people = {person.id: person for person in people}
        self.heads = heads or {}
        self.project_managers = project_managers or {}
        self._calendars = calendars or {}
        self.worked_out: dict[object, Any] = {}  # by `Expressions`, which is asked many times
        self._holders: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        self._holdings: dict[str, list[Holding]] = defaultdict(list)
        for holding in sorted(holdings):
            self._holders[holding.role, holding.location, holding.department].append(holding.person)
            self._holdings[holding.person].append(holding)
        self._delegates = {
            (delegation.delegator, request_type): delegation.delegate
            for delegation in delegations
            if self.active(delegation.delegator) and self.active(delegation.delegate)
            for request_type in delegation.request_types or (None,)
        }

    def active(self, person: str) -> bool:
        return person in self.people and self.people[person].status == "ACTIVE"

    def managers(self, person: str) -> Iterator[str]:
        """Everyone above a person, nearest first, active or not."""
        seen = {person}
        while (above := self.people[person].manager) in self.people and above not in seen:
            person = above
            seen.add(person)
            yield person

    def holders(self, role: str, location: str = "", department: str = "") -> list[str]:
        """Those whose grant has exactly this scope."""
        return self._holders.get((role, location, department), [])

    def holds(self, person: str, roles: Iterable[str], over: str | None = None) -> bool:
        """Whether a person has one of the roles, in a grant that covers the person `over`."""
        covered = self.people[over] if over else None
        return any(
            held.role in roles
            and (covered is None or held.location in ("", covered.location))
            and (covered is None or held.department in ("", covered.department))
            for held in self._holdings.get(person, ())
        )

    def delegates(self, person: str, request_type: str, requester: str) -> list[str]:
        """Whom a person's tasks pass on to, hop by hop, stopping short of the requester."""
        if request_type == PROPOSAL:  # Only an admin decides one, and each has their own task.
            return []
        path = [person]
        while len(path) <= MAX_HOPS:
            named = self._delegates.get((path[-1], request_type))
            delegate = named or self._delegates.get((path[-1], None))
            if delegate is None or delegate == requester or delegate in path:
                break
            path.append(delegate)
        return path[1:]

    def calendar(self, person: str) -> Calendar:
        own = self._calendars.get(self.people[person].location or "")
        return own or self._calendars.get("default") or Calendar(timezone=self.settings.timezone)
