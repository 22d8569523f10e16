"""Reading from the database what the rules need to know."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from ntf import conditions
from ntf.approvals.chains import Arguments, Chain, Finder, Step
from ntf.approvals.chains.proposals import PROPOSAL, SECOND_ADMIN_ROLE
from ntf.approvals.rules.facts import Delegation, Facts, Holding, Person
from ntf.approvals.rules.routing.expressions import Expressions, Filing
from ntf.approvals.rules.routing.router import Router
from ntf.approvals.rules.state import Group, Instance, OpenStep
from ntf.db import Tx
from ntf.db.engine import parse_settings
from ntf.directory.hours.working_time import Calendar
from ntf.errors import Invalid
from ntf.limits import budget
from ntf.values import printable

# One statement, so that the facts are of one moment. It starts from the people and roles that
# the requests could involve, and follows managers and delegates from there. OFFSET 0 keeps each
# step an index look-up, whatever the planner believes about the size of the tenant. `given`
# hides the arrays' lengths from it, or it would plan the statement anew for every command.
_FACTS = sa.text("""
    WITH RECURSIVE
    given AS MATERIALIZED (
        SELECT CAST(:requesters AS text[]) AS requesters, CAST(:actors AS text[]) AS actors,
            CAST(:people AS text[]) AS people, CAST(:roles AS text[]) AS roles,
            CAST(:projects AS text[]) AS projects, CAST(:departments AS text[]) AS departments,
            CAST(:working AS boolean) AS working, CAST(:attributes AS boolean) AS attributes
    ),
    tenant AS (SELECT settings FROM ntf.tenants),
    requesters AS (
        SELECT p.* FROM given, unnest(given.requesters) AS wanted (id),
        LATERAL (SELECT location, department FROM ntf.people WHERE id = wanted.id OFFSET 0) p
    ),
    holdings AS (
        SELECT person_id, role, location, department FROM ntf.grants
        WHERE role = ANY((SELECT roles FROM given) || (
                SELECT coalesce(settings ->> 'fallback_approver_role', :fallback) FROM tenant))
          AND (location = '' OR location IN (SELECT location FROM requesters))
          AND (department = '' OR department IN (SELECT department FROM requesters))
        UNION
        SELECT person_id, role, location, department FROM ntf.grants
        WHERE person_id = ANY((SELECT actors FROM given)::text[])
    ),
    heads AS (
        SELECT key, head_id FROM ntf.departments
        WHERE key = ANY(
            ARRAY(SELECT DISTINCT department FROM requesters) || (SELECT departments FROM given))
    ),
    projects AS (
        SELECT key, manager_id FROM ntf.projects
        WHERE key = ANY((SELECT projects FROM given)::text[])
    ),
    in_force AS NOT MATERIALIZED (
        SELECT delegator, delegate, request_types FROM ntf.delegations
        WHERE revoked_at IS NULL AND starts_at <= :now AND :now < ends_at
    ),
    known (id) AS (
        SELECT unnest(people) FROM given
        UNION SELECT person_id FROM holdings
        UNION SELECT head_id FROM heads
        UNION SELECT manager_id FROM projects
        UNION SELECT next.id FROM known, LATERAL (
            SELECT manager_id FROM ntf.people WHERE id = known.id
            UNION ALL SELECT delegate FROM in_force WHERE delegator = known.id OFFSET 0
        ) AS next (id)
    )
    SELECT
        (SELECT settings::text FROM tenant) AS settings,
        (SELECT json_agg(json_build_array(
            p.id, p.status, p.manager_id, p.department, p.location, coalesce((
                SELECT json_object_agg(field, value) FROM ntf.person_attributes
                WHERE person_id = p.id AND (SELECT attributes FROM given)), '{}')))
         FROM known, LATERAL (SELECT * FROM ntf.people WHERE id = known.id OFFSET 0) p) AS people,
        (SELECT json_agg(ARRAY[person_id, role, location, department]) FROM holdings) AS holdings,
        (SELECT json_object_agg(key, head_id) FROM heads) AS heads,
        (SELECT json_object_agg(key, manager_id) FROM projects) AS projects,
        (SELECT json_agg(json_build_array(d.delegator, d.delegate, d.request_types))
         FROM known, LATERAL (SELECT * FROM in_force WHERE delegator = known.id OFFSET 0) d
        ) AS delegations,
        (SELECT json_object_agg(location, calendar) FROM ntf.calendars
         WHERE (SELECT working FROM given)) AS calendars
""")

_HOLDERS = sa.text("""
    SELECT DISTINCT g.person_id FROM ntf.grants g
    WHERE role = :role AND (SELECT status FROM ntf.people WHERE id = g.person_id) = 'ACTIVE'
""")
_OPEN_TASKS = sa.text(
    "SELECT id FROM ntf.tasks WHERE id = ANY(CAST(:ids AS uuid[])) AND closed_at IS NULL"
)


@dataclass
class Scope:
    """The part of the directory that some requests depend on."""

    requesters: set[str] = field(default_factory=set)
    actors: set[str] = field(default_factory=set)  # whose own roles matter
    people: set[str] = field(default_factory=set)
    roles: set[str] = field(default_factory=set)
    projects: set[str] = field(default_factory=set)
    departments: set[str] = field(default_factory=set)
    working: bool = False
    proposers: set[str] = field(default_factory=set)  # who may be services
    # Those that may read person fields, and whose expressions may name more.
    filings: list[tuple[Chain, Filing]] = field(default_factory=list)

    def add_arguments(self, arguments: Arguments) -> None:
        self.people.update(arguments.named)
        self.roles.update(filter(None, [arguments.role]))

    def add_chain(self, chain: Chain) -> None:
        for arguments in chain.arguments():
            self.add_arguments(arguments)
        self.working |= any(step.clock == "WORKING" for step in chain.flat)

    def add_context(self, context: Mapping[str, Any]) -> None:
        for key, found in (("counterpart", self.people), ("project", self.projects)):
            if isinstance(context.get(key), str):
                found.add(context[key])

    def add_filing(self, filing: Filing, chain: Chain) -> None:
        self.requesters.add(filing.requester)
        self.add_context(filing.context)
        if not chain.plain:
            self.filings.append((chain, filing))

    def add_instance(self, instance: Instance, chain: Chain, filing: Filing | None = None) -> None:
        self.actors.add(instance.initiator)
        if instance.request_type == PROPOSAL:
            self.proposers.add(instance.requester)
        self.people |= instance.people
        self.people.update(earlier.actor for earlier in instance.earlier_approvals)
        self.add_filing(filing or Filing.of(instance), chain)
        self.add_chain(chain)


async def load_facts(tx: Tx, scope: Scope) -> Facts:
    if scope.proposers:
        scope.actors.update(await second_admins(tx))
    facts = await _load(tx, scope)
    named: dict[str, set[str]] = defaultdict(set)
    for chain, filing in scope.filings:
        await budget.run(partial(_add_named, named, chain, filing, facts))
    people, departments = named["people"] - {*facts.people}, named["department"] - {*facts.heads}
    if not (people or departments or named["project"] - {*facts.project_managers}):
        return facts
    scope.people |= people
    scope.departments |= departments
    scope.projects |= named["project"]
    fuller = await _load(tx, scope)
    fuller.worked_out = facts.worked_out
    return fuller


def _add_named(named: dict[str, set[str]], chain: Chain, filing: Filing, facts: Facts) -> None:
    """A fault is kept, for the rules to report if its step applies."""
    expressions = Expressions.of(facts, filing)
    with budget.limit(conditions.SECONDS):
        for step in chain.flat:
            groups: list[Group | None] = [] if step.per else [None]
            with suppress(Invalid):
                groups += expressions.groups(step.per) if step.per and filing.lines else ()
            sources = [one for _, given in step.arguments() for one in given.expressions()]
            for group, (argument, source) in product(groups, sources):
                with suppress(Invalid):
                    if argument != "amount":
                        names = expressions.names(step, group, argument, source)
                        named[argument].update(printable(name, 200) for name in names)


async def _load(tx: Tx, scope: Scope) -> Facts:
    row = await tx.one(
        _FACTS,
        {
            "requesters": list(scope.requesters),
            "actors": list(scope.actors),
            "people": list(scope.people | scope.requesters | scope.actors),
            "roles": list(scope.roles),
            "projects": list(scope.projects),
            "departments": list(scope.departments),
            "attributes": bool(scope.filings),
            "working": scope.working,
            "fallback": tx.settings.fallback_approver_role,
            "now": tx.now,
        },
    )
    # A service that proposes is a requester who is not in the directory, and can decide nothing.
    services = (Person(proposer, "PORTAL") for proposer in scope.proposers)
    return Facts(
        parse_settings(row.settings),
        [*services, *(Person(*person) for person in row.people or ())],
        (Holding(*holding) for holding in row.holdings or ()),
        row.heads,
        row.projects,
        (Delegation(*delegation) for delegation in row.delegations or ()),
        {place: Calendar.model_validate(found) for place, found in (row.calendars or {}).items()},
    )


async def find_people(
    tx: Tx, finder: Finder, requester: str, context: Mapping[str, Any]
) -> list[str]:
    """The active people whom a resolver finds for a requester, with no fallback."""
    scope = Scope(requesters={requester})
    scope.add_arguments(finder.resolver_args)
    scope.add_context(context)
    facts = await load_facts(tx, scope)
    facts.people.setdefault(requester, Person(requester, "INACTIVE"))
    step = Step(resolver=finder.resolver, resolver_args=finder.resolver_args)
    router = Router(facts, Filing(requester, context), step, OpenStep(1))
    for people, _ in router.candidates(finder, {}):
        if active := [person for person in people if facts.active(person)]:
            return active
    return []


async def second_admins(tx: Tx) -> Collection[str]:
    """The active people who may publish chains."""
    return await tx.scalars(_HOLDERS, {"role": SECOND_ADMIN_ROLE})


async def open_task_ids(tx: Tx, task_ids: Collection[UUID]) -> set[UUID]:
    return set(await tx.scalars(_OPEN_TASKS, {"ids": list(task_ids)})) if task_ids else set()
