"""What any person may read: their own record, and the names of their colleagues."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from api.deps import Authenticated, TenantTx
from api.etags import ETag, IfMatch
from api.routing import Router
from ntf import editables
from ntf.access.permissions import Permission
from ntf.approvals.reading.standing import count_waiting
from ntf.directory import names, profiles
from ntf.directory.names import Profile
from ntf.directory.profiles import ProfileChange
from ntf.notices.centre.items import unread_count
from ntf.paging import Page

router = Router(tags=["directory"])


class Me(BaseModel):
    id: str
    name: str
    locale: str | None
    timezone: str = Field(description="Their own, or else the tenant's")
    permissions: list[Permission] = Field(description="Those that hold over the whole tenant")
    open_tasks: int
    unread_notices: int


class Colleague(BaseModel):
    id: str
    name: str
    department: str | None


@router.get("/me")
async def get_me(tx: TenantTx, caller: Authenticated) -> Me:
    profile = await profiles.get_profile(tx, caller)
    return Me(
        id=profile.id,
        name=profile.name,
        locale=profile.locale,
        timezone=profile.timezone or tx.settings.timezone,
        permissions=sorted(filter(caller.can, Permission)),
        open_tasks=await count_waiting(tx, caller),
        unread_notices=await unread_count(tx, caller),
    )


@router.get("/colleagues")
async def list_colleagues(
    tx: TenantTx, caller: Authenticated, query: Annotated[names.Search, Query()]
) -> Page[Colleague]:
    """Active people, for a picker. The best matches come first."""
    found = await names.search(tx, caller, query)
    return Page[Colleague].model_validate(found.model_dump())


@router.get("/profile")
async def get_profile(tx: TenantTx, caller: Authenticated, etag: ETag) -> Profile:
    return etag.sent_with(await profiles.get_profile(tx, caller))


@router.patch("/profile")
async def change_profile(
    tx: TenantTx, caller: Authenticated, body: ProfileChange, etag: IfMatch
) -> Profile:
    await etag.check(tx, caller, editables.profile())
    return etag.sent_with(await profiles.change_profile(tx, caller, body))
