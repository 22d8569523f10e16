"""Files. These routes hold no transaction while a client sends or reads."""

from typing import Annotated
from uuid import UUID

from fastapi import Header, Request, Response

from api.deps import Authenticated, Bearer, TenantTx
from api.downloads import ANY_FILE, BYTES
from api.middleware.idempotency import MAX_KEY_LENGTH
from api.routing import Router
from api.transfers import receive_file, send_file
from ntf.approvals.reading.instances import get_instance
from ntf.attachments import reading
from ntf.attachments.models import Attached, Attachment
from ntf.paging import Page

router = Router(tags=["attachments"])

# Declared as a parameter, the file would be read before the caller is known.
_FORM = {"type": "object", "required": ["file"], "properties": {"file": BYTES}}
_UPLOAD = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}}


@router.post("/attachments", status_code=201, openapi_extra=_UPLOAD)
async def upload_attachment(
    bearer: Bearer,
    request: Request,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=MAX_KEY_LENGTH)] = None,
) -> Attachment:
    """At most 20 MB. It expires in a day unless its uploader attaches it to a request."""
    return await receive_file(bearer.runtime, await bearer.caller(), request, idempotency_key)


@router.get("/attachments/{id}", response_class=Response, responses=ANY_FILE)
async def download_attachment(bearer: Bearer, id: UUID) -> Response:
    async with bearer.session() as (tx, caller):
        stored = await reading.get_file(tx, caller, id)
    return await send_file(bearer.runtime, stored)


@router.get("/instances/{instance_id}/attachments")
async def list_attachments(
    tx: TenantTx, caller: Authenticated, instance_id: UUID
) -> Page[Attached]:
    """The files of each revision and of the comments, all on one page."""
    await get_instance(tx, caller, instance_id)
    return Page(items=await reading.files_of(tx, caller, instance_id))
