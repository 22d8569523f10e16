"""SCIM users, each of whom stands for one person. Call `begin_writing` first."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from ntf.access import audit
from ntf.access.permissions import Caller
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.directory import queries
from ntf.directory.fields.attributes import Fields
from ntf.directory.models import Person, PersonChange
from ntf.directory.people import put_person
from ntf.directory.scim import groups, mapping, pending
from ntf.directory.scim.mapping import Resource, ScimSettings, Texts
from ntf.directory.scim.readings import read_texts
from ntf.directory.scim.tables import IS_USER, scim_members, scim_pending, scim_users
from ntf.directory.spelling.spellings import folded
from ntf.directory.tables import people
from ntf.errors import Conflict, NotFound
from ntf.ids import new_id
from ntf.values import Data, Model, Name

USERS = sa.select(scim_users, people.c.status).join(people, people.c.id == scim_users.c.person_id)


class _Stored(Model):
    userName: Name
    externalId: Name | None
    employeeNumber: Name | None
    user: Data


def resource_of(user: Row) -> Resource:
    """As it was sent, but `active` is the directory's word, so that a provider can put it right."""
    resource: dict[str, Any] = user.resource
    return resource | {"active": user.status != "INACTIVE"} if "active" in resource else resource


class Users:
    def __init__(self, tx: Tx, caller: Caller, settings: ScimSettings, fields: Fields) -> None:
        self._tx = tx
        self._caller = caller
        self._settings = settings
        self._fields = fields

    async def get(self, id: str) -> Row:
        if user := await self._tx.first(USERS.where(scim_users.c.id == id)):
            return user
        raise NotFound(f"There is no user {id[:200]!r}.")

    async def create(self, resource: Resource) -> str:
        id, columns = str(new_id()), await self._columns(resource)
        texts = mapping.changed({}, mapping.texts_of(resource, self._settings))
        wanted = mapping.person_id(resource, self._settings)
        known = await self._match(wanted, columns["user_name"], texts)
        person = known.id if known else wanted
        row = {"id": id, "person_id": person, "created_at": self._tx.now, **columns}
        await self._tx.execute(scim_users.insert(), row)
        if known:
            await audit.record(self._tx, self._caller, "person.matched", person)
            # People choose these two themselves, and a provider often has only its default.
            chosen = [name for name in ("locale", "timezone") if getattr(known, name)]
            texts = {name: text for name, text in texts.items() if name not in chosen}
        else:
            texts.setdefault("name", mapping.read(resource, "userName"))
        status = _status(known.status if known else "ACTIVE", resource.get("active", True))
        await self._apply(person, texts, status, columns)
        return id

    async def update(self, id: str, resource: Resource) -> None:
        """The person keeps their id, since their requests and decisions are stored under it."""
        user, columns = await self.get(id), await self._columns(resource, id)
        before, after = (mapping.texts_of(r, self._settings) for r in (user.resource, resource))
        texts = mapping.changed(before, after)
        if not after["name"]:
            texts.pop("name", None)
        if email := texts.get("email"):
            _require_own_address(user.person_id, email, await self._others([email]))
        await self._tx.execute(scim_users.update().where(scim_users.c.id == id).values(columns))
        await pending.forget(self._tx, {user.person_id: texts})
        status = _status(user.status, resource.get("active"))
        await self._apply(user.person_id, texts, status, columns)

    async def delete(self, id: str) -> None:
        """The person stays, as a leaver, until an admin erases them."""
        tx, person = self._tx, (await self.get(id)).person_id
        await put_person(tx, self._caller, person, PersonChange(status="INACTIVE"))
        await tx.execute(scim_members.delete().where(scim_members.c.person_id == person))
        await groups.settle_roles(tx, self._caller, [person])
        for table in (scim_pending, scim_users):
            await tx.execute(table.delete().where(table.c.person_id == person))
        await audit.record(tx, self._caller, "person.unmatched", person)

    async def _apply(self, person: str, texts: Texts, status: str, row: dict[str, Any]) -> None:
        reading = await read_texts(self._tx, person, texts, self._fields)
        change = PersonChange.parse(reading.given | {"status": status})
        await pending.keep(self._tx, reading.waiting)
        await put_person(self._tx, self._caller, person, change)
        names = (row[name] for name in ("user_name", "external_id", "employee_number"))
        await pending.link(self._tx, self._caller, names)

    async def _columns(self, resource: Resource, id: str = "") -> dict[str, Any]:
        ids = ("userName", "externalId", "employeeNumber")
        stored = _Stored.parse({"user": resource} | {i: mapping.read(resource, i) for i in ids})
        name = stored.userName.lower()
        holder = await self._tx.scalar(sa.select(scim_users.c.id).filter_by(user_name=name))
        if holder not in (None, id):
            raise Conflict(f"Another user has the userName {stored.userName!r}.", code="duplicate")
        return {
            "user_name": name,
            "external_id": stored.externalId,
            "employee_number": stored.employeeNumber,
            "resource": stored.user,
            "updated_at": self._tx.now,
        }

    async def _match(self, id: str, user_name: str, texts: Texts) -> Person | None:
        """The person who was added some other way: with that id, else with that address."""
        tx, email = self._tx, texts.get("email") or ""
        if await tx.first(sa.select(scim_users.c.id).filter_by(person_id=id)):
            raise Conflict(f"Another user stands for the person {id!r}.", code="duplicate")
        others = await self._others([email, user_name], id)
        # A leaver's address may have passed to a newcomer, who must not inherit their past.
        name = folded(texts.get("name") or "")
        found = (
            [row for row in others if row.id == id]
            or [row for row in others if row.id.lower() == id.lower()]
            or [row for row in others if row.status != "INACTIVE"]
            or [row for row in others if folded(row.name) == name]
        )
        if not found:
            return None
        if len(found) > 1:
            raise Conflict(
                f"This user could be any of {', '.join(sorted(row.id for row in found)[:5])}. "
                "Send the person's id, or give each an address of their own.",
                code="ambiguous_person",
            )
        [person] = found
        if email.lower() != (person.email or "").lower():
            _require_own_address(person.id, email, others)
        return (await queries.load(tx, [person.id]))[person.id]

    async def _others(self, addresses: list[str], id: str = "") -> Sequence[Row]:
        """People with one of these addresses, or that id, for whom no user stands."""
        small = (address.lower() for address in addresses)
        alike = queries.among(sa.func.lower(people.c.email), small)
        alike |= sa.func.lower(people.c.id) == sa.func.lower(id)
        return await self._tx.all(people.select().where(alike, ~IS_USER))


def _status(held: str, active: bool | None) -> str:
    """A provider knows nothing of invited and portal-only people, who are active to it."""
    if active is False:
        return "INACTIVE"
    return "ACTIVE" if active and held == "INACTIVE" else held


def _require_own_address(person: str, email: str, others: Sequence[Row]) -> None:
    """As in an import, two people share an address only if the source lists both."""
    for other in others:
        holds = other.status != "INACTIVE" and (other.email or "").lower() == email.lower()
        if email and holds and other.id != person:
            message = f"{email} is the address of {other.id!r}, and this user is {person!r}."
            raise Conflict(message, code="duplicate")
