"""A session is a person's token, sealed so that the cookie is of no use against the API."""

from datetime import timedelta

import sqlalchemy as sa
from cryptography.fernet import InvalidToken

from ntf.access import tokens
from ntf.access.permissions import Caller
from ntf.access.tables import tokens as token_table
from ntf.db import Tx
from ntf.directory.tables import people
from ntf.errors import Unauthenticated
from ntf.runtime import Runtime

LIFETIME = timedelta(days=7)

# A token minted for the session ends with it. One that a person pasted in has other uses.
_MINTED, _BORROWED = "minted", "borrowed"


async def begin(runtime: Runtime, tx: Tx, person: str) -> str:
    token = await tokens.mint(tx, person=person, expires_at=tx.now + LIFETIME)
    return runtime.secrets.encrypt(f"{_MINTED} {token}")


def borrowing(runtime: Runtime, token: str) -> str:
    return runtime.secrets.encrypt(f"{_BORROWED} {token}")


def _unseal(runtime: Runtime, session: str) -> tuple[str, str]:
    try:
        origin, _, token = runtime.secrets.decrypt(session).partition(" ")
    except (InvalidToken, ValueError):
        return "", ""
    return origin, token


def token_in(runtime: Runtime, session: str) -> str:
    """Empty, and so unknown, for a cookie that this installation did not seal."""
    return _unseal(runtime, session)[1]


async def end(runtime: Runtime, tx: Tx, session: str) -> None:
    origin, token = _unseal(runtime, session)
    if origin == _MINTED:
        await tx.execute(token_table.delete().where(token_table.c.hash == tokens.token_hash(token)))


def active_people(*conditions: sa.ColumnElement[bool]) -> sa.Select[str, str, str]:
    query = sa.select(people.c.id, people.c.name, people.c.email)
    return query.where(people.c.status == "ACTIVE", *conditions).order_by(people.c.id)


def has_email(address: str) -> sa.ColumnElement[bool]:
    # In the C collation only ASCII folds, so a look-alike such as the Kelvin sign matches nobody.
    return sa.func.lower(people.c.email.collate("C")) == sa.func.lower(
        sa.literal(address).collate("C")
    )


async def caller_for(tx: Tx, person: str) -> Caller:
    """For a signed link that names a person. It carries none of their roles."""
    if await tx.first(active_people(people.c.id == person)) is None:
        raise Unauthenticated("This account is no longer active.", code="person_not_active")
    return Caller(tx.tenant, person)
