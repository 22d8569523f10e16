"""The role `auditor`, in a tenant that used the name before it meant anything to NTF."""

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.access import audit
from ntf.access.permissions import AUDITOR, Caller, Permission
from ntf.db import Tx
from ntf.db.base import tenants
from ntf.directory.models import Person, Role
from ntf.directory.tables import grants, people
from ntf.phrases import Phrase

HOLDERS = (
    sa.select(people.c.id)
    .join(grants, grants.c.person_id == people.c.id)
    .where(grants.c.role == AUDITOR, grants.c.location == "", grants.c.department == "")
    .where(people.c.status == "ACTIVE")
    .order_by(people.c.name, people.c.id)
)


class AuditorRole(BaseModel):
    confirmed: bool = Field(description="Until it is, people who hold the role gain nothing.")
    holders: list[str] = Field(description="Active people who hold it for the whole organisation.")


async def is_confirmed(tx: Tx) -> bool:
    return not await tx.scalar(sa.select(tenants.c.own_auditor_role))


async def get_role(tx: Tx, caller: Caller) -> AuditorRole:
    caller.require(Permission.AUDIT_READ)
    return AuditorRole(confirmed=await is_confirmed(tx), holders=list(await tx.scalars(HOLDERS)))


async def confirm(tx: Tx, caller: Caller) -> AuditorRole:
    caller.require(Permission.TENANT_MANAGE)
    unconfirmed = tenants.update().where(tenants.c.own_auditor_role)
    if (await tx.execute(unconfirmed.values(own_auditor_role=False))).rowcount:
        await audit.record(tx, caller, "roles.auditor_confirmed", AUDITOR)
    return await get_role(tx, caller)


async def warnings_about(tx: Tx, person: Person) -> list[str]:
    """Why someone who holds the role does not read as an auditor."""
    if not person.holds(AUDITOR):
        return []
    if not await is_confirmed(tx):
        return [Phrase("The role auditor gives no access until an admin confirms it.")]
    if Role(role=AUDITOR) not in person.roles:
        return [Phrase("The role auditor gives access only when it is for the whole organisation.")]
    return []
