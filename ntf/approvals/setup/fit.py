"""Checking a chain against its type's form and the directory, whichever is saved.

The API and the commands report what is found as warnings. The console refuses what is `certain`.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import sqlalchemy as sa

from ntf import conditions
from ntf.approvals.chains import Chain
from ntf.approvals.rules.routing.limits import as_key
from ntf.approvals.setup.misfits import Cause, Lack, OfRequester, Schema, misfits_of
from ntf.approvals.setup.request_types import RequestType, now_or_later
from ntf.approvals.tables import chains
from ntf.conditions.fit import Misfit, Problem
from ntf.db import Tx
from ntf.directory import queries
from ntf.directory.spelling import known
from ntf.directory.spelling.spellings import Unknown, folded
from ntf.directory.tables import people, person_attributes
from ntf.limits import budget

_MOST_UNLISTED = 10


@dataclass(frozen=True)
class Unlisted:
    """A value that a manager has, and that a table of limits lacks."""

    value: str
    nearest: str | None  # in the table

    def __str__(self) -> str:
        hint = f"; the table has {self.nearest!r}" if self.nearest else ""
        return f"has no limit for {self.value!r}, so managers with that value have 0{hint}"


@dataclass(frozen=True)
class Finding:
    index: int  # in reading order, from 0
    place: str
    step_name: str
    part: str  # Of the step, as errors name it.
    cause: Cause | Unknown | Unlisted
    certain: bool  # Otherwise the chain may work as it was meant to.
    version: int | None = None

    @property
    def field(self) -> str:
        return f"{self.place}.{self.part}"

    def __str__(self) -> str:
        step = f"Step {self.index + 1} ({self.step_name})"
        step += f" of version {self.version}" if self.version else ""
        if isinstance(self.cause, Misfit):
            text = f"{step} reads {self.cause}"
        elif isinstance(self.cause, Lack):
            text = f"{step} {self.cause.value}"
        elif isinstance(self.cause, OfRequester | Unlisted):
            text = f"{step} {self.cause}"
        else:
            text = f"{step} names the {self.cause.kind} {self.cause.value!r}, "
            text += "which nobody holds" if self.cause.kind == "role" else "who is not active"
            text += f"; did you mean {self.cause.nearest!r}?" if self.cause.nearest else ""
        return text if text.endswith("?") else f"{text}."


async def of_chain(tx: Tx, type: RequestType, chain: Chain) -> list[Finding]:
    found = await _against_form(tx, chain, type) + await _strangers(tx, chain)
    found += await _unlisted(tx, chain)
    return sorted(found, key=lambda finding: finding.index)


async def of_form(tx: Tx, type: RequestType, schema: Schema) -> list[Finding]:
    return await of_change(tx, type, type.model_copy(update={"context_schema": schema}))


async def of_change(tx: Tx, type: RequestType, changed: RequestType) -> list[Finding]:
    """What another schema or other lines would break, in any version yet to be used.

    Nothing is certain of a draft, which is checked again when it is published.
    """
    if changed == type:
        return []
    drafts = sa.select(chains.c.version, chains.c.chain).where(
        chains.c.request_type == type.key, chains.c.published_at.is_(None)
    )
    published = await now_or_later(tx, type.key)
    found = []
    for row in [*published, *await tx.all(drafts.order_by(chains.c.version))]:
        chain = Chain.from_stored(row.chain)
        before = await _against_form(tx, chain, type)
        broken = {_gist(old) for old in before}
        found += [
            replace(new, version=row.version, certain=new.certain and row in published)
            for new in await _against_form(tx, chain, changed)
            if _gist(new) not in broken
        ]
    return found


async def reroutes(tx: Tx, type: RequestType, changed: RequestType) -> bool:
    """Whether a published chain would go by other figures, or no longer find what it reads."""
    if type.retired_at:
        return False
    for row in await now_or_later(tx, type.key):
        chain = Chain.from_stored(row.chain)
        if changed.lines != type.lines and any(step.per or step.can_adjust for step in chain.flat):
            return True
        was, now = (chain.requester_is_field(one.context_schema) for one in (type, changed))
        if chain.reads_requester and was != now:
            return True
    return any(finding.certain for finding in await of_change(tx, type, changed))


def _gist(finding: Finding) -> object:
    """A field that was missing already is no news, whichever other field now resembles it."""
    match finding.cause:
        case Misfit(Problem.UNKNOWN | Problem.UNDECLARED, path):
            return finding.field, path
    return finding.field, finding.cause


async def _against_form(tx: Tx, chain: Chain, type: RequestType) -> list[Finding]:
    schema = type.context_schema
    person = chain.reads_requester and not chain.requester_is_field(schema)
    fields = await queries.declared_fields(tx) if person else None

    def check() -> list[Finding]:
        found = []
        # A check that runs out of time must not refuse what could be saved without it.
        with suppress(budget.OverBudget), budget.limit(conditions.SECONDS):
            for index, step in enumerate(chain.flat):
                about = (index, chain.places[index], step.label)
                for part, cause in misfits_of(step, schema, type.lines, fields):
                    # A module may send more than it declares. The console's form never does.
                    unnamed = isinstance(cause, Misfit) and cause.problem is Problem.UNDECLARED
                    found.append(Finding(*about, part, cause, not (type.owner and unnamed)))
        return found

    return await budget.run(check)


async def _strangers(tx: Tx, chain: Chain) -> list[Finding]:
    """Roles that nobody holds, and people who are unknown or, perhaps only for now, not active."""
    named = [person for arguments in chain.arguments() for person in arguments.named]
    statuses: dict[str, str] = {}
    if named:
        ids = sa.any_(sa.literal(named, sa.ARRAY(sa.Text)))
        query = sa.select(people.c.id, people.c.status).where(people.c.id == ids)
        statuses = {row.id: row.status for row in await tx.all(query)}
    roles = await known.roles_held(tx) if any(a.role for a in chain.arguments()) else frozenset()
    found = []
    for index, step in enumerate(chain.flat):
        about = (index, chain.places[index], step.label)
        for part, given in step.arguments():
            if given.role and given.role not in roles:
                role = Unknown.among("role", given.role, roles)
                found.append(Finding(*about, f"{part}.role", role, certain=True))
            for at, id in enumerate(given.named):
                if statuses.get(id) != "ACTIVE":
                    who, unknown = Unknown("person", id, None), id not in statuses
                    found.append(Finding(*about, f"{part}.people.{at}", who, unknown))
    return found


async def _unlisted(tx: Tx, chain: Chain) -> list[Finding]:
    """Never certain: a grade may be meant to have no limit. Near misses come first."""
    found = []
    for index, step in enumerate(chain.flat):
        if (table := step.resolver_args.limits) is None:
            continue
        held = (
            sa.select(person_attributes.c.value)
            .distinct()
            .join(people, people.c.id == person_attributes.c.person_id)
            .where(person_attributes.c.field == step.resolver_args.field)
            .where(people.c.status == "ACTIVE")
            .where(people.c.id.in_(sa.select(people.alias().c.manager_id)))
        )
        listed = {folded(key): key for key in table}
        values = {as_key(value) for value in await tx.scalars(held)} - table.keys()
        lacking = [Unlisted(value, listed.get(folded(value))) for value in values]
        lacking.sort(key=lambda one: (one.nearest is None, one.value))
        about = (index, chain.places[index], step.label, "resolver_args.limits")
        found += [Finding(*about, one, certain=False) for one in lacking[:_MOST_UNLISTED]]
    return found
