"""Versions of a request type's chain. A draft can change; a published version never does."""

from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel

import definitions
from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.approvals import request_types as types
from ntf.approvals.chains import DEFAULT_CHAIN, Chain
from ntf.approvals.request_types import RequestType, RequestTypeInput
from ntf.approvals.store import IN_FORCE
from ntf.approvals.tables import chains, request_types
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.directory.tables import people
from ntf.errors import Conflict, Invalid, NotFound
from ntf.paging import Page, Paging
from ntf.values import Key, Model
from ntf.yaml_files import read_yaml

SHIPPED = Path(definitions.__file__).with_name("chains.yaml")


class Version(Chain):
    version: int
    status: Literal["DRAFT", "PUBLISHED"]
    created_at: datetime
    created_by: str
    published_at: datetime | None
    effective_on: date | None

    @property
    def chain(self) -> Chain:
        return Chain.model_validate(self.model_dump(include=set(Chain.model_fields)))


class Workflow(RequestType):
    """A request type with the chain in force today. Version 0 is the built-in single step."""

    version: int
    chain: Chain
    drafts: list[int]


class Published(BaseModel):
    request_type: str
    version: int
    changed: bool


class _Shipped(Model):
    key: Key
    type: RequestTypeInput
    chain: Chain


async def list_workflows(tx: Tx, caller: Caller, paging: Paging) -> Page[Workflow]:
    _require_reader(caller)
    page = await types.list_request_types(tx, paging)
    items = [await _workflow(tx, request_type) for request_type in page.items]
    return Page(items=items, next_cursor=page.next_cursor)


async def get_workflow(tx: Tx, caller: Caller, key: str) -> Workflow:
    _require_reader(caller)
    return await _workflow(tx, await types.find(tx, key))


async def retire_workflow(tx: Tx, caller: Caller, key: str) -> None:
    """Refuses new requests until the next publication; those under way go on."""
    caller.require(Permission.WORKFLOW_MANAGE)
    await types.find(tx, key)
    await _set_retired(tx, key, tx.now)
    await audit.record(tx, caller, "chain.retired", key)


async def list_versions(tx: Tx, caller: Caller, key: str, paging: Paging) -> Page[Version]:
    """Newest first."""
    _require_reader(caller)
    await types.find(tx, key)
    query = sa.select(chains).where(chains.c.request_type == key)
    if paging.cursor:
        if not (paging.cursor.isascii() and paging.cursor.isdigit() and len(paging.cursor) < 10):
            raise Invalid.field("cursor", "is not the next_cursor of this list")
        query = query.where(chains.c.version < int(paging.cursor))
    rows = await tx.all(query.order_by(chains.c.version.desc()).limit(paging.limit + 1))
    return paging.page([_version(row) for row in rows], lambda version: version.version)


async def get_version(tx: Tx, caller: Caller, key: str, number: int) -> Version:
    _require_reader(caller)
    return await _find(tx, key, number)


async def create_draft(tx: Tx, caller: Caller, key: str, chain: Chain) -> Version:
    caller.require(Permission.WORKFLOW_MANAGE)
    await types.ensure_registered(tx, key)
    latest = sa.select(sa.func.max(chains.c.version)).where(chains.c.request_type == key)
    number = (await tx.scalar(latest) or 0) + 1
    row = {"request_type": key, "version": number, "chain": await _checked(tx, key, chain)}
    await tx.execute(chains.insert(), row | {"created_at": tx.now, "created_by": caller.name})
    await audit.record(tx, caller, "chain.drafted", key, version=number)
    return await _find(tx, key, number)


async def update_draft(tx: Tx, caller: Caller, key: str, number: int, chain: Chain) -> Version:
    await _lock_draft(tx, caller, key, number)
    changes = {"chain": await _checked(tx, key, chain)}
    await tx.execute(chains.update().where(_is(key, number)), changes)
    await audit.record(tx, caller, "chain.drafted", key, version=number)
    return await _find(tx, key, number)


async def delete_draft(tx: Tx, caller: Caller, key: str, number: int) -> None:
    await _lock_draft(tx, caller, key, number)
    await tx.execute(chains.delete().where(_is(key, number)))
    await audit.record(tx, caller, "chain.draft_deleted", key, version=number)


async def publish(tx: Tx, caller: Caller, key: str, number: int) -> Version:
    """In force from `effective_from`, but never from before today. Publishing twice is harmless."""
    caller.require(Permission.WORKFLOW_MANAGE)
    await tx.lock(f"request type {key}")
    version = await _find(tx, key, number)
    if version.published_at is None:
        effective_on = max(version.effective_from or date.min, _today(tx))
        changes = {"published_at": tx.now, "effective_on": effective_on}
        await tx.execute(chains.update().where(_is(key, number)), changes)
        await _set_retired(tx, key, None)
        await audit.record(tx, caller, "chain.published", key, version=number)
    return await _find(tx, key, number)


async def apply_chain(tx: Tx, caller: Caller, key: str, chain: Chain) -> Published:
    """Publishes a chain, unless it is the one that was published last."""
    caller.require(Permission.WORKFLOW_MANAGE)
    await types.ensure_registered(tx, key)
    published = chains.c.published_at
    query = sa.select(chains).where(chains.c.request_type == key, published.is_not(None))
    last = await tx.first(query.order_by(published.desc(), chains.c.version.desc()).limit(1))
    if last and last.chain == await _checked(tx, key, chain):
        await _set_retired(tx, key, None)
        return Published(request_type=key, version=last.version, changed=False)
    draft = await create_draft(tx, caller, key, chain)
    await publish(tx, caller, key, draft.version)
    return Published(request_type=key, version=draft.version, changed=True)


async def publish_shipped(tx: Tx, caller: Caller) -> None:
    for shipped in _shipped():
        await types.put_request_type(tx, caller, shipped.key, shipped.type)
        await apply_chain(tx, caller, shipped.key, shipped.chain)


@cache
def _shipped() -> list[_Shipped]:
    return [_Shipped.parse(document) for document in read_yaml(SHIPPED)]


async def chain_of(tx: Tx, key: str, number: int | None = None) -> tuple[int, Chain]:
    """One version's chain, or else the one in force."""
    if number is None:
        number = await tx.scalar(sa.text(IN_FORCE), {"request_type": key, "today": _today(tx)})
    return (number, (await _find(tx, key, number)).chain) if number else (0, DEFAULT_CHAIN)


async def _workflow(tx: Tx, request_type: RequestType) -> Workflow:
    number, chain = await chain_of(tx, request_type.key)
    drafts = sa.select(chains.c.version).order_by(chains.c.version)
    drafts = drafts.where(
        chains.c.request_type == request_type.key, chains.c.published_at.is_(None)
    )
    return Workflow(
        **dict(request_type), version=number, chain=chain, drafts=list(await tx.scalars(drafts))
    )


async def _checked(tx: Tx, key: str, chain: Chain) -> dict[str, Any]:
    """The chain as stored: with every default written out, so a later default cannot move it."""
    if chain.request_type not in (None, key):
        raise Invalid.field("request_type", f"is {chain.request_type!r}, but this is {key!r}")
    named = {person for arguments in chain.arguments() for person in arguments.people or ()}
    ids = sa.literal(list(named), sa.ARRAY(sa.Text))
    known = sa.select(people.c.id).where(people.c.id == sa.any_(ids))
    if unknown := sorted(named - set(await tx.scalars(known))):
        raise Invalid.field("steps", f"there is no person {unknown[0]!r}", code="unknown_person")
    return chain.model_dump(mode="json") | {"request_type": key}


async def _lock_draft(tx: Tx, caller: Caller, key: str, number: int) -> None:
    caller.require(Permission.WORKFLOW_MANAGE)
    await tx.lock(f"request type {key}")
    if (await _find(tx, key, number)).published_at:
        raise Conflict(f"Version {number} is published; make a new one.", code="version_published")


async def _find(tx: Tx, key: str, number: int) -> Version:
    row = await tx.first(sa.select(chains).where(_is(key, number))) if 0 < number < 2**31 else None
    if row is None:
        raise NotFound(f"{key} has no version {number}.")
    return _version(row)


async def _set_retired(tx: Tx, key: str, at: datetime | None) -> None:
    await tx.execute(request_types.update().where(request_types.c.key == key), {"retired_at": at})


def _version(row: Row) -> Version:
    about = {name: getattr(row, name) for name in ("version", "created_at", "created_by")}
    state = {"published_at": row.published_at, "effective_on": row.effective_on}
    status = "PUBLISHED" if row.published_at else "DRAFT"
    return Version.model_validate(row.chain | about | state | {"status": status})


def _is(key: str, number: int) -> sa.ColumnElement[bool]:
    return (chains.c.request_type == key) & (chains.c.version == number)


def _today(tx: Tx) -> date:
    return tx.now.astimezone(tx.settings.zone).date()


def _require_reader(caller: Caller) -> None:
    if not caller.can(Permission.INSTANCE_READ):
        caller.require(Permission.WORKFLOW_MANAGE)
