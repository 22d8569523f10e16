"""A tenant of its own for each test, with the same small cast.

Eve reports to Max, Max to Dana, Dana to Cleo. Pia is Max's peer. Hana and Hugo are HR managers,
Fay and Finn finance admins, Ada the HR admin and Omar the owner; all six report to Cleo.
"""

import dataclasses
import uuid
from contextlib import asynccontextmanager

import httpx
import sqlalchemy as sa

from activities.relay import APPROVAL_CONSUMERS, DELIVERY_CONSUMERS
from ntf.access import tokens
from ntf.access.permissions import Caller, Grant
from ntf.db.base import tenants
from ntf.directory.tables import departments, grants, people, projects
from ntf.outbox.relay import Relay

MANAGERS = {"cleo": None, "dana": "cleo", "max": "dana", "pia": "dana", "eve": "max"}
ROLES = {
    "hana": "hr_manager",
    "hugo": "hr_manager",
    "fay": "finance_admin",
    "finn": "finance_admin",
    "ada": "hr_admin",
    "omar": "org_owner",
}

CONSUMERS = DELIVERY_CONSUMERS | APPROVAL_CONSUMERS


class Org:
    def __init__(self, runtime, app, tenant):
        self.runtime = runtime
        self.app = app
        self.tenant = tenant

    @classmethod
    async def create(cls, runtime, app):
        org = cls(runtime, app, f"t{uuid.uuid4().hex[:10]}")
        async with runtime.db.unscoped() as connection:
            await connection.execute(sa.select(sa.func.set_config("ntf.tenant", org.tenant, True)))
            await connection.execute(tenants.insert(), {"name": "Acme"})
        cast = [
            {
                "id": person,
                "name": person.title(),
                "email": org.email(person),
                "manager_id": manager,
                "department": "eng" if person in MANAGERS and manager else "office",
                "location": "Pune",
            }
            for person, manager in (MANAGERS | dict.fromkeys(ROLES, "cleo")).items()
        ]
        async with org.tx() as tx:
            await tx.execute(people.insert(), cast)
            await tx.execute(grants.insert(), [{"person_id": p, "role": ROLES[p]} for p in ROLES])
            await tx.execute(departments.insert(), {"key": "eng", "head_id": "dana"})
            await tx.execute(projects.insert(), {"key": "apollo", "manager_id": "pia"})
        return org

    def email(self, person):
        return f"{person}@{self.tenant}.example.com"

    def caller(self, person):
        held = (Grant(ROLES[person]),) if person in ROLES else ()
        return Caller(self.tenant, person, grants=held)

    @asynccontextmanager
    async def tx(self, now=None):
        async with self.runtime.db.tenant(self.tenant) as tx:
            yield dataclasses.replace(tx, now=now or tx.now)

    def http(self, token):
        return httpx.AsyncClient(
            transport=httpx.ASGITransport(self.app),
            base_url="http://127.0.0.1/v1/ntf",
            headers={"Authorization": f"Bearer {token}"},
            trust_env=False,
        )

    async def person(self, person):
        """An API client signed in as one of the cast."""
        async with self.tx() as tx:
            return self.http(await tokens.mint(tx, person=person))

    async def service(self, name="hr-suite", roles=("module",)):
        async with self.tx() as tx:
            return self.http(await tokens.mint(tx, service=name, roles=roles))

    async def drain(self, *kinds):
        """Relays everything due, for a tenant that no worker serves."""
        relay = Relay(self.runtime, CONSUMERS)
        while sum([await relay.relay_batch(self.tenant, kind) for kind in kinds or CONSUMERS]):
            pass
