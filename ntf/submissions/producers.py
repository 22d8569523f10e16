"""Letting a module's database role call `ntf.submit`. It gains no right to any table."""

import sqlalchemy as sa
from psycopg import sql
from sqlalchemy.dialects.postgresql import insert

from ntf.access.tables import audit
from ntf.db.base import tenants
from ntf.errors import Forbidden, Invalid, NotFound
from ntf.ids import new_id
from ntf.submissions.tables import producers
from ntf.values import Key, Model, Name

_ROLE_EXISTS = sa.text("SELECT true FROM pg_roles WHERE rolname = :role")
_OWNS_SCHEMA = sa.text(
    "SELECT pg_has_role(nspowner, 'USAGE') FROM pg_namespace WHERE nspname = 'ntf'"
)
_RIGHTS = ("USAGE ON SCHEMA ntf", "EXECUTE ON FUNCTION ntf.submit, ntf.outcome")


class Producer(Model):
    role: Name
    service: Key
    tenants: list[Key]


def grant(owner: sa.Connection, producer: Producer) -> None:
    _require_ownership(owner)
    role = producer.role
    if not owner.scalar(_ROLE_EXISTS, {"role": role}):
        raise Invalid(f"PostgreSQL has no role {role!r}. Create it first, with CREATE ROLE.")
    known = set(owner.scalars(sa.select(tenants.c.tenant)))
    for tenant in producer.tenants:
        if tenant not in known:
            raise NotFound(f"There is no tenant {tenant!r}.", code="unknown_tenant")
        allow = insert(producers).values(tenant=tenant, role=role, service=producer.service)
        change = {"service": producer.service}
        owner.execute(allow.on_conflict_do_update(producers.primary_key, set_=change))
        _record(owner, tenant, "producer.granted", role, producer.service)
    for right in _RIGHTS:
        statement = sql.SQL("GRANT {} TO {}").format(sql.SQL(right), sql.Identifier(role))
        owner.exec_driver_sql(statement.as_string(), execution_options={"no_parameters": True})


def revoke(owner: sa.Connection, role: str, only: list[str]) -> list[str]:
    """From the tenants in `only`, or from all. Returns those that it had been granted."""
    _require_ownership(owner)
    held = producers.delete().where(producers.c.role == role)
    if only:
        held = held.where(producers.c.tenant.in_(only))
    revoked = owner.execute(held.returning(producers)).all()
    if not revoked:
        raise NotFound(f"The role {role!r} has no such grant.")
    for row in revoked:
        _record(owner, row.tenant, "producer.revoked", role, row.service)
    return sorted(row.tenant for row in revoked)


def _require_ownership(owner: sa.Connection) -> None:
    """Row-level security shows any other role no tenant and no grant, as if there were none."""
    if owner.scalar(_OWNS_SCHEMA) is False:
        raise Forbidden("Set NTF_DATABASE_OWNER_URL to the role that ran `ntf db upgrade`.")


def _record(owner: sa.Connection, tenant: str, action: str, role: str, service: str) -> None:
    entry = audit.insert().values(tenant=tenant, id=new_id(), at=sa.func.now(), actor="operator")
    owner.execute(entry.values(action=action, target=role, details={"service": service}))
