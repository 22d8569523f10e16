"""SCIM groups. The provider says who is in one, and an owner says which roles that gives."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Annotated
from uuid import UUID

import sqlalchemy as sa
from pydantic import AfterValidator, BaseModel, Field

from ntf.access import audit
from ntf.access.permissions import OWNER, Caller, Grant, Permission
from ntf.db import Tx
from ntf.db.bulk import upsert_all
from ntf.directory import queries, writes
from ntf.directory.models import Role, in_order
from ntf.directory.queries import among
from ntf.directory.rules import Change
from ntf.directory.scim import granted
from ntf.directory.scim.granted import meaning, meanings
from ntf.directory.scim.settings import require_owner
from ntf.directory.scim.tables import scim_groups, scim_members, scim_users
from ntf.directory.spelling.known import known_names
from ntf.directory.spelling.spellings import Unknown
from ntf.errors import Conflict, Forbidden, Invalid, NotFound
from ntf.ids import new_id
from ntf.paging import Page, Paging
from ntf.phrases import Phrase
from ntf.values import Model, Name

MAX_ROLES = 20

_SIZE = sa.select(sa.func.count()).where(scim_members.c.group_id == scim_groups.c.id)
_GROUPS = sa.select(scim_groups, _SIZE.scalar_subquery().label("members"))


class ScimGroup(BaseModel):
    id: str
    name: str
    members: int
    roles: tuple[Role, ...]


class GroupRoles(Model):
    roles: Annotated[tuple[Role, ...], Field(max_length=MAX_ROLES), AfterValidator(in_order)]


class GroupNames(Model):
    displayName: Name
    externalId: Name | None = None


async def list_groups(tx: Tx, caller: Caller, paging: Paging) -> Page[ScimGroup]:
    caller.require(Permission.TENANT_MANAGE)
    found = _GROUPS.where(scim_groups.c.name > (paging.cursor or "")).order_by(scim_groups.c.name)
    groups = [ScimGroup(**row._mapping) for row in await tx.all(found.limit(paging.limit + 1))]
    return paging.page(groups, lambda group: group.name)


async def get_group(tx: Tx, caller: Caller, id: str) -> ScimGroup:
    caller.require(Permission.TENANT_MANAGE)
    return await _group(tx, id)


async def first_members(tx: Tx, caller: Caller, id: str) -> list[str]:
    caller.require(Permission.TENANT_MANAGE)
    return (await _people_in(tx, id))[:50]


async def unknown_names(tx: Tx, caller: Caller, id: str) -> list[Unknown]:
    """What its roles name that nobody has, which is likely to be a slip."""
    roles = (await get_group(tx, caller, id)).roles
    return list((await known_names(tx)).unknown_in(roles))


async def put_roles(tx: Tx, caller: Caller, id: str, wanted: GroupRoles) -> ScimGroup:
    require_owner(caller)
    await tx.allow_slow_statements()
    await writes.begin_writing(tx, caller)
    group, roles = await _group(tx, id), (await known_names(tx)).settle_roles(wanted.roles)
    if roles == group.roles:
        return group
    stored = [role.model_dump(exclude_none=True) for role in roles]
    await tx.execute(scim_groups.update().filter_by(id=id).values(roles=stored))
    await settle_roles(tx, caller, await _people_in(tx, id))
    added = [str(role) for role in roles if role not in group.roles]
    withdrawn = [str(role) for role in group.roles if role not in roles]
    await audit.record(tx, caller, "group.mapped", group.name, granted=added, withdrawn=withdrawn)
    return group.model_copy(update={"roles": roles})


async def create(tx: Tx, caller: Caller, names: GroupNames) -> str:
    id = str(new_id())
    row = {"id": id, "created_at": tx.now, **await _columns(tx, id, names)}
    await tx.execute(scim_groups.insert(), row)
    await audit.record(tx, caller, "group.created", names.displayName)
    return id


async def rename(tx: Tx, caller: Caller, id: str, names: GroupNames) -> None:
    was, now = (await _group(tx, id)).name, names.displayName
    await tx.execute(scim_groups.update().filter_by(id=id).values(await _columns(tx, id, names)))
    if was != now:
        await audit.record(tx, caller, "group.renamed", was, after={"name": now})


async def delete(tx: Tx, caller: Caller, id: str) -> None:
    group = await _group(tx, id)
    await set_members(tx, caller, id, ())
    await tx.execute(scim_groups.delete().filter_by(id=id))
    await audit.record(tx, caller, "group.deleted", group.name)


async def members_of(tx: Tx, ids: Iterable[str]) -> defaultdict[str, dict[str, str]]:
    """For each group, its users' ids with those of their people."""
    found = sa.select(scim_members.c.group_id, scim_users.c.id, scim_users.c.person_id).where(
        scim_users.c.person_id == scim_members.c.person_id, among(scim_members.c.group_id, ids)
    )
    members: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for group, user, person in await tx.all(found.order_by(scim_users.c.id)):
        members[group][user] = person
    return members


async def set_members(tx: Tx, caller: Caller, id: str, users: Collection[str]) -> None:
    group, held = await _group(tx, id), (await members_of(tx, [id]))[id]
    joining = await _people_of(tx, set(users) - held.keys())
    leaving = [held[user] for user in held.keys() - set(users)]
    if not (joining or leaving):
        return
    gone = scim_members.delete().filter_by(group_id=id)
    await tx.execute(gone.where(among(scim_members.c.person_id, leaving)))
    await upsert_all(tx, scim_members, [{"group_id": id, "person_id": p} for p in joining])
    await tx.execute(scim_groups.update().filter_by(id=id).values(updated_at=tx.now))
    if group.roles:
        await settle_roles(tx, caller, [*joining, *leaving])


async def settle_roles(tx: Tx, caller: Caller, people: Collection[str]) -> None:
    """Gives what their groups now add, and takes back only what a group gave."""
    due: defaultdict[str, list[Role]] = defaultdict(list)
    memberships = sa.select(scim_members.c.person_id, scim_groups.c.roles).where(
        scim_groups.c.id == scim_members.c.group_id, among(scim_members.c.person_id, people)
    )
    for id, roles in await tx.all(memberships):
        due[id] += map(Role.parse, roles)
    records, changes, noted = await queries.load(tx, people), [], {}
    for id, given in (await granted.load(tx, people)).items():
        person = records[id]
        # One that an admin took away stays among those given, and so is not given again.
        settled, ended = given | meanings(person.roles), given - meanings(due[id])
        new = [role for role in due[id] if meaning(role) not in settled]
        if new or ended:
            kept = [role for role in person.roles if meaning(role) not in ended]
            changes.append(Change.between(person, replace(person, roles=in_order((*kept, *new)))))
            noted[id] = (given - ended) | meanings(new)
    await _save(tx, caller, [change for change in changes if change.fields])
    await granted.save(tx, noted)


async def _save(tx: Tx, caller: Caller, changes: list[Change]) -> None:
    if any(change.after.id == caller.person for change in changes):
        raise Forbidden(
            Phrase("You are in this group, and nobody changes their own roles. Ask another owner."),
            code="own_record",
        )
    # The right to give these roles is that of the owner who mapped the group.
    await writes.check(tx, replace(caller, grants=(*caller.grants, Grant(OWNER))), changes)
    await writes.save(tx, caller, changes)


async def _group(tx: Tx, id: str) -> ScimGroup:
    if row := await tx.first(_GROUPS.where(scim_groups.c.id == id)):
        return ScimGroup(**row._mapping)
    raise NotFound(Phrase("There is no group %(name)r.", name=id[:200]), code="unknown_group")


async def _columns(tx: Tx, id: str, names: GroupNames) -> dict[str, object]:
    name = names.displayName
    alike = sa.func.lower(scim_groups.c.name) == sa.func.lower(name)
    if await tx.first(sa.select(scim_groups.c.id).where(alike, scim_groups.c.id != id)):
        message = Phrase("Another group is called %(name)r.", name=name)
        raise Conflict(message, code="duplicate")
    return {"name": name, "external_id": names.externalId, "updated_at": tx.now}


async def _people_in(tx: Tx, id: str) -> list[str]:
    return list((await members_of(tx, [id]))[id].values())


async def _people_of(tx: Tx, users: set[str]) -> list[str]:
    """A provider may still list a user who was erased, which must not block the others' changes."""
    found = await tx.all(
        sa.select(*scim_users.c["id", "person_id"]).where(among(scim_users.c.id, users))
    )
    if unknown := users - {row.id for row in found}:
        nested = await tx.scalars(
            sa.select(scim_groups.c.id).where(among(scim_groups.c.id, unknown))
        )
        if wrong := [*nested, *(id for id in unknown if not _is_uuid(id))]:
            problem = Phrase("%(name)r is not the id of a user", name=wrong[0][:200])
            raise Invalid.field("members", problem)
    return [row.person_id for row in found]


def _is_uuid(text: str) -> bool:
    try:
        return str(UUID(text)) == text
    except ValueError:
        return False
