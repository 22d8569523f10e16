"""Setting up SCIM: what its attributes fill, the roles that its groups give, and what waits."""

from typing import Annotated

from fastapi import Query

from api.deps import Authenticated, TenantTx, needs
from api.etags import ETag, IfMatch
from api.routing import Router
from ntf import editables
from ntf.access.permissions import Permission
from ntf.directory.scim import groups, pending, settings
from ntf.directory.scim.groups import GroupRoles, ScimGroup
from ntf.directory.scim.mapping import ScimSettings
from ntf.paging import Page, Paging

router = Router(prefix="/scim", tags=["directory"])


@router.get("/settings")
async def get_scim_settings(tx: TenantTx, caller: Authenticated, etag: ETag) -> ScimSettings:
    return etag.sent_with(await settings.get_settings(tx, caller))


@router.put("/settings", dependencies=needs(Permission.TENANT_MANAGE))
async def put_scim_settings(
    tx: TenantTx, caller: Authenticated, body: ScimSettings, etag: IfMatch
) -> ScimSettings:
    await etag.check(tx, caller, editables.scim_settings())
    return etag.sent_with(await settings.put_settings(tx, caller, body))


@router.get("/groups")
async def list_scim_groups(
    tx: TenantTx, caller: Authenticated, paging: Annotated[Paging, Query()]
) -> Page[ScimGroup]:
    return await groups.list_groups(tx, caller, paging)


@router.get("/groups/{id}")
async def get_scim_group(tx: TenantTx, caller: Authenticated, id: str, etag: ETag) -> ScimGroup:
    return etag.sent_with(await groups.get_group(tx, caller, id))


@router.put("/groups/{id}", dependencies=needs(Permission.TENANT_MANAGE))
async def put_scim_group_roles(
    tx: TenantTx, caller: Authenticated, id: str, body: GroupRoles, etag: IfMatch
) -> ScimGroup:
    await etag.check(tx, caller, editables.scim_group(id))
    return etag.sent_with(await groups.put_roles(tx, caller, id, body))


@router.get("/pending")
async def list_scim_pending(
    tx: TenantTx, caller: Authenticated, paging: Annotated[Paging, Query()]
) -> Page[pending.PendingValue]:
    return await pending.list_pending(tx, caller, paging)
