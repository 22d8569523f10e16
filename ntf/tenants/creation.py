"""Creating a tenant, with everything that it starts with."""

from typing import Self

import sqlalchemy as sa
from pydantic import model_validator
from sqlalchemy.dialects.postgresql import insert

from ntf.access import audit
from ntf.access.permissions import ADMIN_ROLES, Caller
from ntf.approvals.setup.versions import publish_shipped
from ntf.db import Database, Tx
from ntf.db.base import tenants
from ntf.db.status import TenantStatus
from ntf.directory.models import Email, PersonChange, Role
from ntf.directory.people import put_person
from ntf.errors import Conflict
from ntf.tenant_settings import TenantSettings
from ntf.values import Key, Model, Name, PersonId, Zone


class NewTenant(Model):
    key: Key
    name: Name | None = None
    timezone: Zone = "UTC"
    admin: PersonId | None = None
    admin_name: Name | None = None
    email: Email | None = None

    @model_validator(mode="after")
    def _details_have_an_admin(self) -> Self:
        if self.admin is None and (self.email or self.admin_name):
            raise ValueError("the first person also needs an id: give admin")
        return self


async def create_tenant(db: Database, new: NewTenant) -> None:
    """All or nothing. Only an operator can, so there is no caller to check."""
    settings = TenantSettings(timezone=new.timezone)
    name, operator = new.name or new.key, Caller.operator(new.key)
    async with db.unscoped() as connection:
        scope = sa.func.set_config("ntf.tenant", new.key, True)
        now = (await connection.execute(sa.select(sa.func.now(), scope))).one()[0]
        tx = Tx(connection, new.key, name, settings, now)
        row = {"name": name, "settings": settings.model_dump(mode="json", exclude_defaults=True)}
        if not await tx.first(insert(tenants).on_conflict_do_nothing().returning(tenants), row):
            if await tx.scalar(sa.select(tenants.c.status)) == TenantStatus.DELETING:
                finish = f"ntf tenant delete {new.key} --yes"
                raise Conflict(f"The tenant {new.key!r} is partly deleted. First run: {finish}")
            raise Conflict(f"The tenant {new.key!r} already exists.", code="tenant_exists")
        await audit.record(tx, operator, "tenant.created", new.key)
        await publish_shipped(tx, operator)
        if new.admin:
            roles = tuple(Role(role=role) for role in ADMIN_ROLES)
            first = PersonChange(name=new.admin_name or new.admin, email=new.email, roles=roles)
            await put_person(tx, operator, new.admin, first)
