"""The tenant's logo."""

from fastapi import Request, Response

from api.deps import Authenticated, TenantTx
from api.downloads import BYTES
from api.routing import Router
from ntf.access.permissions import Permission
from ntf.brand import logos

router = Router(prefix="/settings/logo", tags=["access"])

_BYTES = {"schema": BYTES}
_UPLOAD = {"requestBody": {"required": True, "content": {"application/octet-stream": _BYTES}}}


@router.get("", response_class=Response, responses={200: {"content": {"image/png": _BYTES}}})
async def get_logo(tx: TenantTx, caller: Authenticated) -> Response:
    caller.require(Permission.TENANT_MANAGE)
    headers = {"X-Content-Type-Options": "nosniff"}
    return Response(await logos.png_of(tx), headers=headers, media_type="image/png")


@router.put("", status_code=204, openapi_extra=_UPLOAD)
async def put_logo(tx: TenantTx, caller: Authenticated, request: Request) -> None:
    """The body is the file: a PNG, JPEG, GIF or WebP image of at most 1 MiB."""
    await logos.put_logo(tx, caller, await request.body())


@router.delete("", status_code=204)
async def delete_logo(tx: TenantTx, caller: Authenticated) -> None:
    await logos.remove_logo(tx, caller)
