"""Who changed which role, chain, setting, key or delegation."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.access.permissions import Caller, Permission
from ntf.access.tables import audit
from ntf.db import Tx
from ntf.db.bulk import upsert_all
from ntf.ids import new_id
from ntf.paging import Page, Paging
from ntf.values import Instant, Text

# The details that hold a person's id.
PERSON_DETAILS = (
    *("person", "requester", "assignee", "replaces"),
    *("delegator", "delegate", "manager_id", "head_id"),
)
# The detail with the old and new values of person fields, which only some readers are given.
ATTRIBUTE_VALUES = "attribute_values"


class AuditEntry(BaseModel):
    id: UUID
    at: datetime
    actor: str
    action: str
    target: str
    details: dict[str, Any]


class AuditFilter(Paging):
    actor: Text | None = None
    action: Text | None = Field(
        None, description="`roles.changed`, or `roles` for all of that kind; several, with commas"
    )
    target: Text | None = None
    person: Text | None = Field(None, description="Entries about this person")
    since: Instant | None = None
    until: Instant | None = None


async def record(tx: Tx, caller: Caller, action: str, target: str, **details: Any) -> None:
    """`action` reads like `chain.published`. Details hold ids and settings, never secrets."""
    await record_each(tx, caller, action, {target: details})


async def record_each(
    tx: Tx, caller: Caller, action: str, targets: Mapping[str, Mapping[str, Any]]
) -> None:
    shared = {"at": tx.now, "actor": caller.name, "action": action}
    entries = [{"id": new_id(), "target": t, "details": d, **shared} for t, d in targets.items()]
    await upsert_all(tx, audit, entries)


async def recorded_here(tx: Tx, after: UUID) -> bool:
    """Whether this transaction has made an entry since that id was drawn."""
    own = sa.exists().where(audit.c.id > after, audit.c.at == tx.now)
    return bool(await tx.scalar(sa.select(own)))


async def list_entries(tx: Tx, caller: Caller, query: AuditFilter) -> Page[AuditEntry]:
    """Newest first."""
    caller.require(Permission.AUDIT_READ)
    found = sa.select(audit).order_by(audit.c.id.desc()).limit(query.limit + 1)
    if cursor := query.cursor_id():
        found = found.where(audit.c.id < cursor)
    if query.actor:
        found = found.where(audit.c.actor == query.actor)
    if query.action:
        kinds = (f"{kind}." for kind in query.action.split(",")[:20])
        found = found.where(sa.or_(*(sa.func.starts_with(audit.c.action + ".", k) for k in kinds)))
    if query.person:
        named = (sa.func.jsonb_extract_path_text(audit.c.details, name) for name in PERSON_DETAILS)
        found = found.where(sa.literal(query.person).in_([audit.c.target, *named]))
    if query.target:
        found = found.where(audit.c.target == query.target)
    if query.since:
        found = found.where(audit.c.at >= query.since)
    if query.until:
        found = found.where(audit.c.at < query.until)
    entries = [AuditEntry(**row._mapping) for row in await tx.all(found)]
    if not caller.can(Permission.DIRECTORY_WRITE):
        for entry in entries:
            entry.details.pop(ATTRIBUTE_VALUES, None)
    return query.page(entries, lambda entry: entry.id)
