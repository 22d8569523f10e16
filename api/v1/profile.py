"""A person's own language and time zone."""

from fastapi import APIRouter

from api.deps import Authenticated, TenantTx
from api.etags import ETag, IfMatch
from ntf import editables
from ntf.directory import profiles
from ntf.directory.names import Profile
from ntf.directory.profiles import ProfileChange

router = APIRouter(tags=["directory"])


@router.get("/profile")
async def get_profile(tx: TenantTx, caller: Authenticated, etag: ETag) -> Profile:
    return etag.sent_with(await profiles.get_profile(tx, caller))


@router.patch("/profile")
async def change_profile(
    tx: TenantTx, caller: Authenticated, body: ProfileChange, etag: IfMatch
) -> Profile:
    await etag.check(tx, caller, editables.profile())
    return etag.sent_with(await profiles.change_profile(tx, caller, body))
