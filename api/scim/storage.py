"""The library's storage, over the directory."""

import asyncio
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from scim2_models import (
    Resource,
    ResourceType,
    ResponseParameters,
    ScimProvider,
    SearchRequest,
    TooManyException,
)
from scim2_server.storage import AsyncScimStorage, SearchPage

from api.scim import filters
from api.scim.schemas import MAX_RESULTS, Group
from ntf.access.permissions import Caller
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.directory.scim import groups
from ntf.directory.scim.tables import scim_groups, scim_users
from ntf.directory.scim.users import USERS, Users, resource_of
from ntf.errors import NotFound

MAX_CANDIDATES = 1000

_LISTS = {
    "User": (USERS.order_by(scim_users.c.id), filters.USERS),
    "Group": (sa.select(scim_groups).order_by(scim_groups.c.id), filters.GROUPS),
}


class Storage(AsyncScimStorage):
    """Writers hold the directory's lock from before they read, so versions are not needed."""

    def __init__(self, tx: Tx, caller: Caller, provider: ScimProvider, users: Users) -> None:
        self._tx = tx
        self._caller = caller
        self._provider = provider
        self._users = users

    async def get(
        self,
        resource_type: ResourceType,
        resource_id: str,
        *,
        response_parameters: ResponseParameters[Any] | None = None,
    ) -> Resource[Any]:
        if resource_type.name == "User":
            row: Row | None = await self._users.get(resource_id)
        else:
            row = await self._tx.first(sa.select(scim_groups).filter_by(id=resource_id))
        if row is None:
            raise NotFound(f"There is no group {resource_id[:200]!r}.")
        return (await self._resources(resource_type, [row], _wants_members(response_parameters)))[0]

    async def search(
        self,
        resource_types: list[ResourceType],
        search_request: SearchRequest[Any],
        *,
        position: Any = None,
    ) -> SearchPage:
        skip = search_request.start_index_0 or 0
        room = MAX_RESULTS if search_request.count is None else search_request.count
        total, page = 0, list[Resource[Any]]()
        for type in resource_types:
            count, found = await self._page(type, search_request, max(0, skip - total), room)
            total, page, room = total + count, page + found, room - len(found)
        return SearchPage(total, page)

    async def create(self, resource_type: ResourceType, resource: Resource[Any]) -> Resource[Any]:
        if isinstance(resource, Group):
            id = await groups.create(self._tx, self._caller, _names(resource))
            await groups.set_members(self._tx, self._caller, id, _members(resource))
        else:
            id = await self._users.create(_sent(resource))
        return await self.get(resource_type, id)

    async def update(
        self,
        resource_type: ResourceType,
        resource: Resource[Any],
        *,
        expected_version: str | None = None,
    ) -> Resource[Any]:
        id = str(resource.id)
        if isinstance(resource, Group):
            await groups.rename(self._tx, self._caller, id, _names(resource))
            await groups.set_members(self._tx, self._caller, id, _members(resource))
        else:
            await self._users.update(id, _sent(resource))
        return await self.get(resource_type, id)

    async def delete(
        self, resource_type: ResourceType, resource_id: str, *, expected_version: str | None = None
    ) -> None:
        if resource_type.name == "User":
            await self._users.delete(resource_id)
        else:
            await groups.delete(self._tx, self._caller, resource_id)

    async def _page(
        self, type: ResourceType, request: SearchRequest[Any], skip: int, room: int
    ) -> tuple[int, list[Resource[Any]]]:
        (listed, lookups), members = _LISTS[str(type.name)], _wants_members(request)
        if request.filter is None:
            total = await self._tx.scalar(sa.select(sa.func.count()).select_from(listed.subquery()))
            rows = await self._tx.all(listed.offset(min(skip, total)).limit(room))
            return total, await self._resources(type, rows, members)
        narrowed = listed.where(filters.narrowed(request.filter.ast, lookups))
        rows = await self._tx.all(narrowed.limit(MAX_CANDIDATES + 1))
        if len(rows) > MAX_CANDIDATES:
            raise TooManyException(
                detail=f"This filter would look through more than {MAX_CANDIDATES:,} resources. "
                f"Add an `eq` on one of: {', '.join(lookups)}."
            )
        candidates = await self._resources(
            type, rows, members or "members" in request.filter.lower()
        )
        # In a thread, since a long filter over many candidates is seconds of work.
        found = await asyncio.to_thread(list, filter(request.filter.match, candidates))
        return len(found), found[skip : skip + room]

    async def _resources(
        self, type: ResourceType, rows: Sequence[Row], with_members: bool
    ) -> list[Resource[Any]]:
        if type.name == "User":
            bodies = [resource_of(row) for row in rows]
        else:
            members = await groups.members_of(self._tx, (row.id for row in rows if with_members))
            bodies = [
                {
                    "displayName": row.name,
                    "externalId": row.external_id,
                    "members": [{"value": id, "$ref": f"Users/{id}"} for id in members[row.id]],
                }
                for row in rows
            ]
        model: Any = self._provider.model_for(type)
        return [
            model.model_validate({**body, "id": row.id, "meta": _meta(type, row)})
            for row, body in zip(rows, bodies, strict=True)
        ]


def _meta(type: ResourceType, row: Row) -> dict[str, Any]:
    return {"resourceType": type.name, "created": row.created_at, "lastModified": row.updated_at}


def _wants_members(asked: ResponseParameters[Any] | None) -> bool:
    excluded = (asked and asked.excluded_attributes) or ()
    return "members" not in (str(path).lower() for path in excluded)


def _sent(user: Resource[Any]) -> dict[str, Any]:
    return {k: v for k, v in user.model_dump().items() if k not in ("id", "meta", "schemas")}


def _names(group: Group) -> groups.GroupNames:
    given = {"displayName": group.display_name, "externalId": group.external_id or None}
    return groups.GroupNames.parse(given)


def _members(group: Group) -> set[str]:
    return {member.value or "" for member in group.members or ()}
