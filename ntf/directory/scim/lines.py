"""Loops between the provider's reporting lines and older ones, such as those of an import.

A loop is a list of people. It starts with the one whose new line would close it.
"""

from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from ntf.db import Tx
from ntf.directory import queries
from ntf.directory.rules import Change, find_loops
from ntf.directory.scim.mapping import MANAGER, manager_of
from ntf.directory.scim.tables import scim_pending, scim_users

_WAITS = sa.exists().where(
    scim_pending.c.person_id == scim_users.c.person_id, scim_pending.c.field == MANAGER
)


async def loop_through(tx: Tx, person: str, manager: str) -> list[str]:
    """The loop that this line would close, or nothing."""
    managers = await queries.reporting_line(tx, manager) | {person: manager}
    return next(iter(find_loops(managers, [person])), [])


async def older_in(tx: Tx, loop: Sequence[str]) -> dict[str, bool]:
    """Those whose line is not the provider's, and whether it sent them with no manager."""
    users = sa.select(*scim_users.c["person_id", "resource"])
    rows = await tx.all(users.where(queries.among(scim_users.c.person_id, loop[1:]), ~_WAITS))
    sent = {row.person_id: manager_of(row.resource) for row in rows}
    return {id: id in sent for id in loop[1:] if not sent.get(id)}


async def changes_for(tx: Tx, person: str, manager: str) -> list[Change] | None:
    """None while the line would close a loop.

    A provider sends nothing to say that someone is now at the top. So if it gave them no manager,
    and theirs is the only older line in the loop, that line is wrong and ends.
    """
    managers: dict[str, str | None] = {person: manager}
    if loop := await loop_through(tx, person, manager):
        older = await older_in(tx, loop)
        if list(older.values()) != [True]:
            return None
        managers |= dict.fromkeys(older)
    records = await queries.load(tx, managers)
    return [Change.between(p, replace(p, manager_id=managers[p.id])) for p in records.values()]
