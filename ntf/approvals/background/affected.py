"""Which open instances a change in the directory could move."""

from collections.abc import Collection, Sequence
from typing import Any, Self
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel

from ntf.approvals.chains import Finder, Resolver, Step
from ntf.approvals.writing.store import parse_chain
from ntf.db import Tx
from ntf.db.plans import plan_afresh
from ntf.directory.changes import Part

# What each resolver reads, beyond the requester, their managers, its role's holders and the people
# whom it has named. A resolver or an argument that is not listed here may read anything.
_PART_READ: dict[Resolver, Part | None] = {
    Resolver.REPORTING_MANAGER: None,
    Resolver.SKIP_LEVEL_MANAGER: None,
    Resolver.MANAGER_AT_LEVEL: None,
    Resolver.ROLE_IN_SCOPE: None,
    Resolver.SPECIFIC_USER: None,
    Resolver.COUNTERPART: None,
    Resolver.DEPARTMENT_HEAD: "departments",
    Resolver.PROJECT_MANAGER: "projects",
}
_PLAIN_ARGUMENTS = {"level", "role", "scope", "people"}

_ROLES_HELD = sa.text("""
    SELECT DISTINCT role FROM ntf.grants WHERE person_id = ANY(CAST(:people AS text[]))
""")
_CHAINS = sa.text(
    "SELECT request_type, version, chain::text FROM ntf.chains WHERE published_at IS NOT NULL"
)
# A blocked step has no task and may list nobody, so it is always looked at. A step that has
# fallen back is known by its approvers, who hold the fallback role.
_AFFECTED = sa.text("""
    WITH approvers (id) AS (
        SELECT unnest(CAST(:people AS text[]))
        UNION SELECT person_id FROM ntf.grants WHERE role = :fallback
    )
    SELECT id FROM ntf.instances i
    WHERE needs_workflow AND status IN ('RUNNING', 'BLOCKED') AND id > :after AND (
        :everything OR status = 'BLOCKED'
        OR concerns && ARRAY(SELECT id FROM approvers)
        OR requester = ANY(CAST(:people AS text[]))
        OR requester IN (SELECT ntf.people_below(CAST(:lines AS text[])))
        OR :by_step AND EXISTS (
            SELECT FROM ntf.tasks WHERE instance_id = i.id AND closed_at IS NULL
            AND concat_ws('/', i.request_type, i.version, step) = ANY(CAST(:steps AS text[]))
            OFFSET 0))
    ORDER BY id LIMIT :limit
""")


class Affected(BaseModel):
    everything: bool = False
    people: list[str] = []  # as requesters, and as approvers
    lines: list[str] = []  # everyone below these, as requesters
    fallback: str | None = None  # the fallback role, if its holders may have changed
    steps: list[str] = []  # each as request_type/version/number

    @classmethod
    async def by(cls, tx: Tx, announced: Sequence[dict[str, Any]]) -> Self:
        """From outbox entries. The first release's have only `people`."""
        if any(body["people"] is None and not body.get("part") for body in announced):
            return cls(everything=True)
        people = sorted({person for body in announced for person in body["people"] or ()})
        lines = {id for body in announced for id in body.get("lines", body["people"]) or ()}
        parts = {body["part"] for body in announced if body.get("part")}
        # Whoever has lost a role is found as an approver of the steps that they had through it.
        roles = set(await tx.scalars(_ROLES_HELD, {"people": people}))
        fallback = tx.settings.fallback_approver_role
        chains = await tx.all(_CHAINS)
        return cls(
            people=people,
            lines=sorted(lines),
            fallback=fallback if fallback in roles else None,
            steps=[
                f"{row.request_type}/{row.version}/{number}"
                for row in chains
                for number, step in enumerate(parse_chain(row.chain).flat, 1)
                if may_read(step, roles, parts)
            ],
        )

    async def instances(self, tx: Tx, after: UUID, limit: int) -> Sequence[UUID]:
        await plan_afresh(tx)
        page = {"by_step": bool(self.steps), "after": after, "limit": limit}
        return await tx.scalars(_AFFECTED, dict(self) | page)


def may_read(step: Step, roles: Collection[str], parts: Collection[Part]) -> bool:
    """Whether the step could depend on who holds those roles, or on those parts."""
    return (step.clock == "WORKING" and "calendars" in parts) or any(
        not _is_known(finder)
        or finder.resolver_args.role in roles
        or _PART_READ[finder.resolver] in parts
        for finder in (step, *step.alternates)
    )


def _is_known(finder: Finder) -> bool:
    given = {name for name, value in finder.resolver_args if value is not None}
    return finder.resolver in _PART_READ and given <= _PLAIN_ARGUMENTS
