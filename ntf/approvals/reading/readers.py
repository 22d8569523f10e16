"""Who can read one request, and why: `MAY_READ` seen from the other end."""

from typing import Literal
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.access.permissions import ADMIN_ROLES, AUDITOR, SERVICE_ROLES, Caller, Permission
from ntf.approvals.reading.instances import get_instance
from ntf.approvals.reading.standing import delegates_of
from ntf.approvals.rules.state import ReadsAs
from ntf.db import Tx

Reason = (
    Literal["REQUESTER", "INITIATOR", "APPROVER", "DELEGATE"]
    | ReadsAs
    | Literal["MANAGER", "HR_MANAGER", "ADMIN", "AUDITOR"]
)

# Someone who has left is listed only for the part that they had in the request.
_PEOPLE = sa.text("""
    WITH RECURSIVE i AS (
        SELECT i.id, requester, initiator, manager_id, location, department
        FROM ntf.instances i LEFT JOIN ntf.people p ON p.id = requester WHERE i.id = :id
    ),
    above (id) AS (
        SELECT manager_id FROM i
        UNION SELECT (SELECT manager_id FROM ntf.people WHERE id = above.id) FROM above
    ),
    found (rank, person, reason) AS (
        SELECT 1, requester, 'REQUESTER' FROM i
        UNION SELECT 2, initiator, 'INITIATOR' FROM i WHERE initiator <> requester
        UNION SELECT 3, assignee, 'APPROVER' FROM ntf.tasks WHERE instance_id = :id
        UNION SELECT 4, closed_by, 'DELEGATE' FROM ntf.tasks
            WHERE instance_id = :id AND decision IS NOT NULL AND closed_by <> assignee
        UNION SELECT 4, unnest(CAST(:delegates AS text[])), 'DELEGATE'
        UNION SELECT 5, person_id, reason FROM ntf.readers WHERE instance_id = :id
        UNION SELECT 6, id, 'MANAGER' FROM above
        UNION SELECT 7, person_id, 'HR_MANAGER' FROM ntf.grants g, i WHERE role = 'hr_manager'
            AND g.location IN ('', i.location) AND g.department IN ('', i.department)
        UNION SELECT 8, person_id, 'ADMIN' FROM ntf.grants WHERE role = ANY(:admins)
        UNION SELECT 9, person_id, 'AUDITOR' FROM ntf.grants, ntf.tenants
            WHERE role = :auditor AND location = '' AND department = '' AND NOT own_auditor_role
    )
    SELECT person, status = 'ACTIVE' AS active, array_agg(reason ORDER BY rank, reason) AS reasons
    FROM found JOIN ntf.people ON id = person WHERE status = 'ACTIVE' OR rank <= 5
    GROUP BY person, status, name ORDER BY min(rank), name, person
""")
_SERVICES = sa.text("""
    SELECT DISTINCT service FROM ntf.tokens
    WHERE service IS NOT NULL AND roles && CAST(:roles AS text[])
        AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > :now)
    ORDER BY service
""")
_READING_ROLES = [role for role, held in SERVICE_ROLES.items() if Permission.INSTANCE_READ in held]


class Reader(BaseModel):
    person: str
    active: bool = Field(description="Someone who is not can no longer read it.")
    reasons: list[Reason]


class Readers(BaseModel):
    """By the directory as it is now. The audit log has the changes of roles and managers."""

    readers: list[Reader]
    services: list[str] = Field(description="Those with a key that reads every request.")


async def readers_of(tx: Tx, caller: Caller, instance_id: UUID) -> Readers:
    caller.require(Permission.AUDIT_READ)
    await get_instance(tx, caller, instance_id)
    delegates = [one for some in (await delegates_of(tx, [instance_id])).values() for one in some]
    roles = {"admins": list(ADMIN_ROLES), "auditor": AUDITOR}
    rows = await tx.all(_PEOPLE, {"id": instance_id, "delegates": delegates, **roles})
    services = await tx.all(_SERVICES, {"roles": _READING_ROLES, "now": tx.now})
    return Readers(
        readers=[Reader(**row._mapping) for row in rows], services=[row.service for row in services]
    )
