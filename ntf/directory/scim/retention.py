"""Erasing what an identity provider sent about a person."""

from copy import deepcopy

import sqlalchemy as sa

from ntf.db import Tx
from ntf.directory import queries
from ntf.directory.models import Person
from ntf.directory.scim.mapping import ATTRIBUTE, ENTERPRISE, EXTENSION, MANAGER
from ntf.directory.scim.tables import scim_members, scim_pending, scim_users


async def erase_user(tx: Tx, leaver: Person, pseudonym: str) -> None:
    """Call it while others' records still point at the leaver."""
    ids = sa.select(*scim_users.c["id", "user_name", "external_id", "employee_number"])
    known_as = await tx.first(ids.where(scim_users.c.person_id == leaver.id)) or ()
    names = {name.lower() for name in (leaver.id, leaver.email, *known_as) if name}
    for table in (scim_members, scim_pending, scim_users):
        await tx.execute(table.delete().where(table.c.person_id == leaver.id))
    await tx.execute(scim_pending.delete().where(queries.among(scim_pending.c.key, names)))

    waiting = {tuple(row) for row in await tx.all(sa.select(*scim_pending.c["person_id", "field"]))}
    of_people = [f.key for f in (await queries.declared_fields(tx)).values() if f.type == "PERSON"]
    everyone = await queries.load(tx)
    for id, stored in await tx.all(sa.select(*scim_users.c["person_id", "resource"])):
        user, person = deepcopy(stored), everyone[id]
        filled = person.attributes or {}
        references = [
            (user.get(ENTERPRISE, {}).get("manager", {}), "value", MANAGER, person.manager_id),
            *((user.get(EXTENSION, {}), k, ATTRIBUTE + k, filled.get(k)) for k in of_people),
        ]
        for holder, key, field, linked in references:
            # What was sent may be a name that the leaver had once, such as an old address.
            led_to_them = linked == leaver.id and (id, field) not in waiting
            if key in holder and (led_to_them or holder[key].strip().lower() in names):
                holder[key] = pseudonym
        if user != stored:
            await tx.execute(scim_users.update().filter_by(person_id=id).values(resource=user))
