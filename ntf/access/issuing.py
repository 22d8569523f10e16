"""Issuing, listing and revoking people's tokens and services' keys."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel, Field, field_validator

from ntf.access import audit
from ntf.access.permissions import OWNER, SERVICE_ROLES, Caller, Permission
from ntf.access.tables import tokens
from ntf.access.tokens import mint
from ntf.db import Tx
from ntf.errors import Forbidden, Invalid, NotFound
from ntf.ids import new_id
from ntf.paging import Page, Paging
from ntf.phrases import Phrase
from ntf.values import Key, Model, PersonId

# The row lock makes a deactivation wait, so that it revokes this token too.
_STATUS = sa.text("SELECT status FROM ntf.people WHERE id = :id FOR SHARE")


class TokenRequest(Model):
    person: PersonId
    expires_in_hours: float | None = Field(
        default=24, gt=0, le=87_600, description="Null for a token that lasts until it is revoked"
    )


class KeyRequest(Model):
    service: Key
    roles: tuple[str, ...] = ("module",)
    expires_in_hours: float | None = Field(default=None, gt=0, le=87_600)

    @field_validator("roles")
    @classmethod
    def _known(cls, roles: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := [role for role in roles if role not in SERVICE_ROLES]:
            raise ValueError(
                Phrase(
                    "unknown role %(name)r; choose from %(service_roles)s",
                    name=unknown[0],
                    service_roles=", ".join(SERVICE_ROLES),
                )
            )
        return roles


class IssuedToken(BaseModel):
    id: UUID
    token: str
    expires_at: datetime | None


class TokenRecord(BaseModel):
    id: UUID
    person: str | None = Field(validation_alias="person_id")
    service: str | None
    roles: list[str]
    created_at: datetime
    expires_at: datetime | None


class TokenFilter(Paging):
    person: PersonId | None = None
    service: Key | None = None


async def issue_token(tx: Tx, caller: Caller, request: TokenRequest) -> IssuedToken:
    caller.require(Permission.TOKEN_ISSUE)
    status = await tx.scalar(_STATUS, {"id": request.person})
    if status is None:
        raise Invalid.field(
            "person",
            Phrase("nobody has the id %(person)r", person=request.person),
            code="unknown_person",
        )
    if status != "ACTIVE":
        raise Invalid.field(
            "person",
            Phrase("%(person)r is %(status)s", person=request.person, status=status),
            code="inactive_person",
        )
    token_id, expires_at = new_id(), _expiry(tx, request.expires_in_hours)
    token = await mint(
        tx, person=request.person, expires_at=expires_at, token_id=token_id, by=caller
    )
    await audit.record(tx, caller, "token.issued", str(token_id), person=request.person)
    return IssuedToken(id=token_id, token=token, expires_at=expires_at)


async def issue_key(tx: Tx, caller: Caller, request: KeyRequest) -> IssuedToken:
    if not caller.holds(OWNER):
        raise Forbidden("Only an owner can issue a service's key.", code="owner_required")
    if not request.roles:
        raise Invalid.field("roles", Phrase("choose at least one, or the key can do nothing"))
    token_id, expires_at = new_id(), _expiry(tx, request.expires_in_hours)
    service, roles = request.service, request.roles
    token = await mint(
        tx, service=service, roles=roles, expires_at=expires_at, token_id=token_id, by=caller
    )
    await audit.record(tx, caller, "key.issued", str(token_id), service=service, roles=roles)
    return IssuedToken(id=token_id, token=token, expires_at=expires_at)


async def list_tokens(tx: Tx, caller: Caller) -> list[TokenRecord]:
    """Those that are neither revoked nor expired, oldest first."""
    caller.require(Permission.TENANT_MANAGE)
    return [TokenRecord(**row._mapping) for row in await tx.all(_in_force(tx))]


async def find_tokens(tx: Tx, caller: Caller, query: TokenFilter) -> Page[TokenRecord]:
    """A page of `list_tokens`."""
    caller.require(Permission.TENANT_MANAGE)
    found = _in_force(tx).limit(query.limit + 1)
    if query.person:
        found = found.where(tokens.c.person_id == query.person)
    if query.service:
        found = found.where(tokens.c.service == query.service)
    if after := query.cursor_id():
        found = found.where(tokens.c.id > after)
    records = [TokenRecord(**row._mapping) for row in await tx.all(found)]
    return query.page(records, lambda record: record.id)


def _in_force(tx: Tx) -> sa.Select[*tuple[Any, ...]]:
    unexpired = tokens.c.expires_at.is_(None) | (tokens.c.expires_at > tx.now)
    return sa.select(tokens).where(tokens.c.revoked_at.is_(None), unexpired).order_by(tokens.c.id)


async def revoke_token(tx: Tx, caller: Caller, token_id: UUID) -> None:
    """Whoever signs people in may also sign them out."""
    if not caller.can(Permission.TOKEN_ISSUE):
        caller.require(Permission.TENANT_MANAGE)
    live = tokens.update().where(tokens.c.id == token_id, tokens.c.revoked_at.is_(None))
    if not caller.can(Permission.TENANT_MANAGE):
        live = live.where(tokens.c.person_id.is_not(None))
    row = await tx.first(live.values(revoked_at=tx.now).returning(tokens))
    if row is None:
        raise NotFound(
            Phrase("There is no token %(token_id)s, or it is already revoked.", token_id=token_id)
        )
    if row.service:
        await audit.record(tx, caller, "key.revoked", str(token_id), service=row.service)
    else:
        await audit.record(tx, caller, "token.revoked", str(token_id), person=row.person_id)


def _expiry(tx: Tx, hours: float | None) -> datetime | None:
    return None if hours is None else tx.now + timedelta(hours=hours)
