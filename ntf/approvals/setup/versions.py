"""Versions of a request type's chain. A draft can change; a published version never does."""

from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

import definitions
from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.approvals.chains import DEFAULT_CHAIN, Chain
from ntf.approvals.chains.proposals import PROPOSAL
from ntf.approvals.setup import fit, schedule
from ntf.approvals.setup import request_types as types
from ntf.approvals.setup.registering import put_request_type
from ntf.approvals.setup.request_types import RequestType, RequestTypeInput, today
from ntf.approvals.setup.schedule import IfScheduled, Scheduled
from ntf.approvals.tables import chains
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.directory.tables import people, person_fields
from ntf.errors import Conflict, Invalid, NotFound
from ntf.formats.yaml_files import read_yaml
from ntf.limits import budget
from ntf.paging import Page, Paging, bad_cursor
from ntf.phrases import Phrase
from ntf.values import Key, Model

SHIPPED = Path(definitions.__file__).with_name("chains.yaml")


class Version(Chain):
    version: int
    status: Literal["DRAFT", "PUBLISHED", "CANCELLED"]
    created_at: datetime
    created_by: str
    published_at: datetime | None
    effective_on: date | None
    cancelled_at: datetime | None
    warnings: list[str] = Field(default_factory=list)

    @property
    def chain(self) -> Chain:
        return Chain.model_validate(self.model_dump(include=set(Chain.model_fields)))


class Workflow(RequestType):
    """A request type with the chain in force today. Version 0 is the built-in single step."""

    version: int
    chain: Chain
    drafts: list[int]
    scheduled: list[Scheduled] = Field(description="Versions whose day is yet to come.")
    warnings: list[str] = Field(default_factory=list)


class Published(BaseModel):
    request_type: str
    version: int
    changed: bool
    warnings: list[str]


class Definition(Model):
    """A request type with its chain, as a file holds them."""

    key: Key
    type: RequestTypeInput | None = None
    chain: Chain


async def list_workflows(tx: Tx, caller: Caller, paging: Paging) -> Page[Workflow]:
    _require_reader(caller)
    found = [one for one in await types.all_types(tx, after=paging.cursor) if one.key != PROPOSAL]
    page = paging.page(found[: paging.limit + 1], lambda request_type: request_type.key)
    items = [await _workflow(tx, request_type) for request_type in page.items]
    return Page(items=items, next_cursor=page.next_cursor)


async def get_workflow(tx: Tx, caller: Caller, key: str) -> Workflow:
    _require_reader(caller)
    return await _workflow(tx, await types.find(tx, key))


async def retire_workflow(tx: Tx, caller: Caller, key: str) -> None:
    """Refuses new requests until the next publication; those under way go on."""
    caller.require(Permission.WORKFLOW_MANAGE)
    await types.lock(tx, key)
    if not (await types.find(tx, key)).retired_at:
        caller.require_seconded(tx.settings)
    await types.retire(tx, key)
    await audit.record(tx, caller, "chain.retired", key)


async def list_versions(tx: Tx, caller: Caller, key: str, paging: Paging) -> Page[Version]:
    """Newest first."""
    _require_reader(caller)
    await types.find(tx, key)
    query = sa.select(chains).where(chains.c.request_type == key)
    if paging.cursor:
        if not (paging.cursor.isascii() and paging.cursor.isdigit() and len(paging.cursor) < 10):
            raise bad_cursor()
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
    return await _with_warnings(tx, key, number)


async def update_draft(tx: Tx, caller: Caller, key: str, number: int, chain: Chain) -> Version:
    await _lock_draft(tx, caller, key, number)
    changes = {"chain": await _checked(tx, key, chain)}
    await tx.execute(chains.update().where(_is(key, number)), changes)
    await audit.record(tx, caller, "chain.drafted", key, version=number)
    return await _with_warnings(tx, key, number)


async def delete_draft(tx: Tx, caller: Caller, key: str, number: int) -> None:
    await _lock_draft(tx, caller, key, number)
    await tx.execute(chains.delete().where(_is(key, number)))
    await audit.record(tx, caller, "chain.draft_deleted", key, version=number)


async def publish(
    tx: Tx, caller: Caller, key: str, number: int, scheduled: IfScheduled | None = None
) -> Version:
    """In force from `effective_from`, but never from before today. Publishing twice is harmless."""
    caller.require(Permission.WORKFLOW_MANAGE)
    await types.lock(tx, key)
    version = await _find(tx, key, number)
    if version.cancelled_at:
        message = Phrase("Version %(number)s was cancelled; make a new one.", number=number)
        raise Conflict(message, code="version_cancelled")
    day = first_day(tx, version)
    if version.published_at is None:
        caller.require_seconded(tx.settings)
        # The schema may have changed since the draft was saved.
        await check_fit(tx, key, version)
        former = await schedule.in_force(tx, key, day) or None
        changes = {"published_at": tx.now, "effective_on": day}
        await tx.execute(chains.update().where(_is(key, number)), changes)
        await types.go_live(tx, caller, key, day)
        about = {"version": number, "former_version": former, "starts_on": day.isoformat()}
        await audit.record(tx, caller, "chain.published", key, **about)
    warnings = await schedule.settle(tx, caller, key, day, scheduled)
    return await _with_warnings(tx, key, number, *warnings)


def first_day(tx: Tx, chain: Chain) -> date:
    """On which it would apply, if it were published now."""
    return max(chain.effective_from or date.min, today(tx))


async def cancel_version(tx: Tx, caller: Caller, key: str, number: int) -> Version:
    """Only before its day, so no request has gone through it. Cancelling twice is harmless."""
    caller.require(Permission.WORKFLOW_MANAGE)
    await types.lock(tx, key)
    version = await _find(tx, key, number)
    if version.published_at is None:
        raise Conflict(
            Phrase("Version %(number)s is a draft; delete it.", number=number), code="not_scheduled"
        )
    if version.effective_on:
        if version.effective_on <= today(tx):
            message = Phrase(
                "Version %(number)s took effect on %(day)s; publish another.",
                number=number,
                day=version.effective_on,
            )
            raise Conflict(message, code="not_scheduled")
        await schedule.cancel(tx, caller, key, chains.c.version == number)
    return await _find(tx, key, number)


async def apply_chain(
    tx: Tx, caller: Caller, key: str, chain: Chain, scheduled: IfScheduled | None = None
) -> Published:
    """Publishes a chain, unless it is the one that would apply on its first day anyway."""
    caller.require(Permission.WORKFLOW_MANAGE)
    await types.ensure_registered(tx, key)
    day = first_day(tx, chain)
    number = await schedule.in_force(tx, key, day)
    stored = await tx.scalar(sa.select(chains.c.chain).where(_is(key, number)))
    given = await _checked(tx, key, chain)
    if stored and chain.requester_means is None and "requester_means" not in stored:
        given.pop("requester_means", None)  # The same file goes on meaning what it did.
    if changed := stored != given:
        number = (await create_draft(tx, caller, key, chain)).version
    else:
        await types.go_live(tx, caller, key, day)
    version = await publish(tx, caller, key, number, scheduled)
    return Published(request_type=key, version=number, changed=changed, warnings=version.warnings)


async def apply_definition(
    tx: Tx, caller: Caller, definition: Definition, scheduled: IfScheduled | None = None
) -> Published:
    """A type's chain is HR's to change even when the rest of it belongs to a service."""
    key, warnings = definition.key, []
    known = await types.lookup(tx, key)
    if definition.type:
        if known and known.owner:
            warnings = [f"{key} belongs to the service {known.owner}; only its chain is applied."]
        else:
            await put_request_type(tx, caller, key, definition.type, chain_follows=True)
    published = await apply_chain(tx, caller, key, definition.chain, scheduled)
    if definition.type:
        await types.check_published_chains(tx, type := await types.find(tx, key))
        findings = await fit.of_form(tx, known, type.context_schema) if known else []
        warnings += [str(found) for found in findings if found.version != published.version]
    published.warnings += warnings
    return published


async def publish_shipped(tx: Tx, caller: Caller) -> None:
    for definition in _shipped():
        await apply_definition(tx, caller, definition)


@cache
def _shipped() -> list[Definition]:
    return [Definition.parse(document) for document in read_yaml(SHIPPED)]


async def chain_of(tx: Tx, key: str, number: int | None = None) -> tuple[int, Chain]:
    """One version's chain, or else the one in force."""
    if number is None:
        number = await schedule.in_force(tx, key, today(tx))
    return (number, (await _find(tx, key, number)).chain) if number else (0, DEFAULT_CHAIN)


async def _workflow(tx: Tx, request_type: RequestType) -> Workflow:
    number, chain = await chain_of(tx, request_type.key)
    drafts = sa.select(chains.c.version).order_by(chains.c.version)
    drafts = drafts.where(
        chains.c.request_type == request_type.key, chains.c.published_at.is_(None)
    )
    return Workflow(
        **dict(request_type),
        version=number,
        chain=chain,
        drafts=list(await tx.scalars(drafts)),
        scheduled=await schedule.after(tx, request_type.key, today(tx)),
    )


async def _checked(tx: Tx, key: str, chain: Chain) -> dict[str, Any]:
    """The chain as stored: with every default written out, so a later default cannot move it."""
    if chain.request_type not in (None, key):
        raise Invalid.field(
            "request_type",
            Phrase("is %(other)r, but this is %(name)r", other=chain.request_type, name=key),
        )
    await check_fit(tx, key, chain)
    named = {person for arguments in chain.arguments() for person in arguments.named}
    ids = sa.literal(list(named), sa.ARRAY(sa.Text))
    known = sa.select(people.c.id).where(people.c.id == sa.any_(ids))
    if unknown := sorted(named - set(await tx.scalars(known))):
        raise Invalid.field(
            "steps", Phrase("there is no person %(name)r", name=unknown[0]), code="unknown_person"
        )
    return chain.stored() | {"request_type": key}


async def _with_warnings(tx: Tx, key: str, number: int, *others: str) -> Version:
    version = await _find(tx, key, number)
    findings = await fit.of_chain(tx, await types.find(tx, key), version)
    return version.model_copy(update={"warnings": [*map(str, findings), *others]})


async def check_fit(tx: Tx, key: str, chain: Chain, type: RequestType | None = None) -> None:
    type = type or await types.find(tx, key)
    await budget.run(lambda: chain.check_conditions(type.context_schema))
    chain.check_lines(type.lines)
    if chain.sees_requester or any(step.limited for step in chain.flat):
        # Locked, so that no field is deleted or retyped before this chain can be seen to read it.
        declared = sa.select(person_fields.c.key, person_fields.c.type).with_for_update(read=True)
        chain.check_limits({row.key: row.type for row in await tx.all(declared)})


async def _lock_draft(tx: Tx, caller: Caller, key: str, number: int) -> None:
    caller.require(Permission.WORKFLOW_MANAGE)
    await types.lock(tx, key)
    if (await _find(tx, key, number)).published_at:
        raise Conflict(
            Phrase("Version %(number)s is published; make a new one.", number=number),
            code="version_published",
        )


async def _find(tx: Tx, key: str, number: int) -> Version:
    row = await tx.first(sa.select(chains).where(_is(key, number))) if 0 < number < 2**31 else None
    if row is None:
        raise NotFound(Phrase("%(name)s has no version %(number)s.", name=key, number=number))
    return _version(row)


def _version(row: Row) -> Version:
    names = ("version", "created_at", "created_by", "published_at", "effective_on", "cancelled_at")
    about = {name: getattr(row, name) for name in names}
    status = "CANCELLED" if row.cancelled_at else "PUBLISHED" if row.published_at else "DRAFT"
    return Version.from_stored(row.chain | about | {"status": status})


def _is(key: str, number: int) -> sa.ColumnElement[bool]:
    return (chains.c.request_type == key) & (chains.c.version == number)


def _require_reader(caller: Caller) -> None:
    if not caller.can(Permission.INSTANCE_READ):
        caller.require(Permission.WORKFLOW_MANAGE)
