"""Departments and projects: each is a key, a name and the person who answers for it."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel

from ntf.access import audit
from ntf.access.differences import difference
from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.db.bulk import upsert_all
from ntf.directory import tables, writes
from ntf.directory.changes import Part, announce_part
from ntf.directory.names import names_of
from ntf.directory.spelling.known import Place, settle_key, stored_key
from ntf.errors import Invalid, NotFound
from ntf.paging import Page, Paging
from ntf.phrases import Phrase
from ntf.values import Name, Patch, PersonId


class DepartmentChange(Patch):
    name: Name | None = None
    head_id: PersonId | None = None


class ProjectChange(Patch):
    name: Name | None = None
    manager_id: PersonId | None = None


class Unit(BaseModel):
    key: str
    name: str | None = None


class Department(Unit):
    head_id: str | None = None


class Project(Unit):
    manager_id: str | None = None


U = TypeVar("U", bound=Unit)


@dataclass(frozen=True)
class Units(Generic[U]):
    noun: str
    part: Part
    table: sa.Table
    model: type[U]
    leader: str
    # Set if people's records hold the key, which then takes their letter case.
    place: Place | None = None

    async def put(self, tx: Tx, caller: Caller, key: str, wanted: Patch) -> U:
        await writes.begin_writing(tx, caller)
        key, moved = await settle_key(tx, self.place, key) if self.place else (key, False)
        before = await self._find(tx, key)
        after = (before or self.model(key=key)).model_copy(update=wanted.given())
        if after == before and not moved:
            return after
        leader = getattr(after, self.leader)
        if leader and not await names_of(tx, [leader]):
            raise Invalid.field(
                self.leader,
                Phrase("nobody has the id %(name)r", name=leader),
                code="unknown_person",
            )
        await upsert_all(tx, self.table, [after])
        was = before.model_dump(exclude={"key"}) if before else None
        details = {self.leader: leader} | difference(was, after.model_dump(exclude={"key"}))
        await audit.record(tx, caller, f"{self.noun}.saved", key, **details)
        if moved or leader != getattr(before, self.leader, None):
            await announce_part(tx, self.part)
        return after

    async def get(self, tx: Tx, caller: Caller, key: str) -> U:
        caller.require(Permission.DIRECTORY_WRITE)
        key = await stored_key(tx, self.place, key) if self.place else key
        if unit := await self._find(tx, key):
            return unit
        raise NotFound(Phrase("There is no %(noun)s %(name)r.", noun=self.noun, name=key))

    async def list(self, tx: Tx, caller: Caller, paging: Paging) -> Page[U]:
        caller.require(Permission.DIRECTORY_WRITE)
        key = self.table.c.key
        found = sa.select(self.table).where(key > (paging.cursor or "")).order_by(key)
        rows = await tx.all(found.limit(paging.limit + 1))
        return paging.page([self.model(**row._mapping) for row in rows], lambda unit: unit.key)

    async def delete(self, tx: Tx, caller: Caller, key: str) -> None:
        await writes.begin_writing(tx, caller)
        unit = await self.get(tx, caller, key)
        await tx.execute(self.table.delete().where(self.table.c.key == unit.key))
        was = unit.model_dump(exclude={"key"})
        await audit.record(tx, caller, f"{self.noun}.deleted", unit.key, **was)
        await announce_part(tx, self.part)

    async def _find(self, tx: Tx, key: str) -> U | None:
        row = await tx.first(sa.select(self.table).where(self.table.c.key == key))
        return self.model(**row._mapping) if row else None


departments = Units(
    "department",
    "departments",
    tables.departments,
    Department,
    leader="head_id",
    place="department",
)
projects = Units("project", "projects", tables.projects, Project, leader="manager_id")
