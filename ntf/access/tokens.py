"""Bearer tokens: `ntf_<secret>_<tenant>`. The tenant is in the token so it can be looked up."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

import sqlalchemy as sa

from ntf.access.permissions import Caller, Grant
from ntf.access.tables import tokens
from ntf.db import Tx
from ntf.errors import Unauthenticated
from ntf.ids import new_id

_TOKEN = re.compile(r"ntf_[0-9a-f]{48}_(?P<tenant>[a-z0-9_.-]{1,64})")

_LOOK_UP = sa.text("""
    SELECT t.person_id, t.service, t.roles, t.issued_by, g.role, g.location, g.department,
        (SELECT own_auditor_role FROM ntf.tenants)
    FROM ntf.tokens t
    LEFT JOIN ntf.people p ON p.id = t.person_id
    LEFT JOIN ntf.grants g ON g.person_id = t.person_id
    WHERE t.hash = :hash AND t.revoked_at IS NULL
      AND (t.expires_at IS NULL OR t.expires_at > :now)
      AND (t.person_id IS NULL OR p.status = 'ACTIVE')
""")


async def mint(
    tx: Tx,
    *,
    person: str | None = None,
    service: str | None = None,
    roles: Sequence[str] = (),
    expires_at: datetime | None = None,
    token_id: UUID | None = None,
    by: Caller | None = None,
) -> str:
    """Checks nothing: `ntf.access.issuing` does, for whoever asks from outside."""
    token = f"ntf_{secrets.token_hex(24)}_{tx.tenant}"
    row = {"id": token_id or new_id(), "hash": token_hash(token), "expires_at": expires_at}
    holder = {"person_id": person, "service": service, "roles": list(roles)}
    issuers = [by.name, *by.issuers] if by and (by.person or by.service) else None
    await tx.execute(tokens.insert(), {**row, **holder, "issued_by": issuers})
    return token


async def revoke_all_of(tx: Tx, people: Sequence[str]) -> None:
    """For good: making someone active again does not bring their tokens back."""
    if people:
        theirs = tokens.c.person_id == sa.any_(sa.literal(people, sa.ARRAY(sa.Text)))
        live = tokens.update().where(theirs, tokens.c.revoked_at.is_(None))
        await tx.execute(live.values(revoked_at=tx.now))


def token_hash(token: str) -> bytes:
    # 192 random bits cannot be guessed, so a slow hash would add nothing.
    return hashlib.sha256(token.encode()).digest()


def tenant_of(token: str) -> str:
    if match := _TOKEN.fullmatch(token):
        return match["tenant"]
    raise Unauthenticated("Send a token as `Authorization: Bearer ntf_…`.")


async def authenticate(tx: Tx, token: str) -> Caller:
    rows = await tx.all(_LOOK_UP, {"hash": token_hash(token), "now": tx.now})
    if not rows:
        raise Unauthenticated("The token is unknown, expired or revoked.")
    held = [Grant(row.role, row.location, row.department) for row in rows if row.role]
    held += [Grant(role) for role in rows[0].roles]
    token_row, issuers = rows[0], tuple(rows[0].issued_by or ())
    return Caller(
        tx.tenant,
        token_row.person_id,
        token_row.service,
        tuple(held),
        token_row.own_auditor_role,
        issuers,
    )
