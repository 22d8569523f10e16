"""Which of a person's roles they have only because of a group."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import sqlalchemy as sa

from ntf.db import Tx
from ntf.directory.models import Role
from ntf.directory.queries import among
from ntf.directory.rules import Change
from ntf.directory.scim.tables import scim_users
from ntf.directory.spelling.spellings import folded

_SET = (
    scim_users.update()
    .where(scim_users.c.person_id == sa.bindparam("person"))
    .values(granted=sa.bindparam("roles"))
)


def meaning(role: Role) -> str:
    """The same however an admin respells its location or department."""
    return folded(str(role))


def meanings(roles: Iterable[Role]) -> set[str]:
    return set(map(meaning, roles))


async def load(tx: Tx, people: Collection[str]) -> dict[str, set[str]]:
    users = sa.select(*scim_users.c["person_id", "granted"])
    rows = await tx.all(users.where(among(scim_users.c.person_id, people)))
    return {row.person_id: set(row.granted) for row in rows}


async def save(tx: Tx, granted: Mapping[str, set[str]]) -> None:
    if granted:
        await tx.execute(_SET, [{"person": id, "roles": sorted(granted[id])} for id in granted])


async def note_given(tx: Tx, changes: Sequence[Change]) -> None:
    """A role that is given anew is no longer a group's to take back, unless one then says so."""
    given = {
        c.after.id: meanings(c.after.roles) - meanings(c.before.roles) for c in changes if c.before
    }
    granted = await load(tx, given)
    await save(tx, {id: roles - given[id] for id, roles in granted.items() if roles & given[id]})
