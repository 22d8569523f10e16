"""An attached file on its way in or out, for the API and the console alike."""

from collections.abc import AsyncIterator
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ntf.access.permissions import Caller
from ntf.approvals.writing.callers import require_writer
from ntf.attachments import rules, storage
from ntf.attachments.models import Attachment
from ntf.attachments.storage import Stored
from ntf.errors import Invalid, TooLarge
from ntf.phrases import Phrase
from ntf.runtime import Runtime

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self'"


async def receive_file(
    runtime: Runtime, caller: Caller, request: Request, key: str | None = None
) -> Attachment:
    """The body goes to a temporary file as it arrives, and is stored once it is whole."""
    require_writer(caller)
    try:
        async with request.form(max_files=1, max_fields=10) as form:
            if not isinstance(file := form.get("file"), UploadFile):
                raise Invalid.field("file", "is required, as a file in multipart/form-data")
            return await storage.store(runtime, caller, file.filename or "", file.file, key)
    except ClientDisconnect:  # Common on a phone, and no fault of NTF's to log.
        raise Invalid("The upload was broken off.", code="invalid_upload") from None
    except HTTPException as error:
        if error.status_code == TooLarge.status:
            raise TooLarge(error.detail) from None
        unreadable = Phrase("The upload cannot be read: %(problem)s", problem=error.detail)
        raise Invalid(unreadable, code="invalid_upload") from None


async def send_file(runtime: Runtime, stored: Stored) -> Response:
    """Whatever it holds, it cannot run: a browser shows an image or a PDF, and saves the rest."""
    file, parts = stored.file, stored.parts(runtime)
    first = await anext(parts)  # While a store that is down can still be answered as such.

    async def content() -> AsyncIterator[bytes]:
        yield first
        async for part in parts:
            yield part

    way = "attachment" if file.media_type == rules.OPAQUE else "inline"
    headers = {
        "Content-Length": str(file.size),
        "Content-Disposition": f"{way}; filename*=UTF-8''{quote(file.name, safe='')}",
        # Browsers' PDF viewers have an origin of their own, and some refuse to work in a sandbox.
        "Content-Security-Policy": _POLICY + ("" if file.media_type == rules.PDF else "; sandbox"),
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    return StreamingResponse(content(), headers=headers, media_type=file.media_type)
