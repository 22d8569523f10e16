"""Answers that are files."""

import codecs
from collections.abc import AsyncIterable, Iterable
from typing import Any

from fastapi.responses import Response, StreamingResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

BYTES = {"type": "string", "format": "binary"}
# For the `responses` of a route whose file comes with its own type.
ANY_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"*/*": {"schema": BYTES}}}}


def file_download(name: str, media_type: str, content: bytes) -> Response:
    """`name` is NTF's own, never a user's."""
    disposition = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type=media_type, headers=disposition)


def csv_download(name: str, chunks: Iterable[str] | AsyncIterable[str]) -> StreamingResponse:
    """`chunks` come from `ntf.formats.spreadsheets.to_csv`."""
    disposition = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return StreamingResponse(chunks, media_type="text/csv", headers=disposition)


def for_excel(app: ASGIApp) -> ASGIApp:
    """Begins each CSV with a byte-order mark, without which Excel garbles all but ASCII."""

    async def marking(scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("content-type", "").startswith("text/csv"):
                    del headers["content-length"]
                    await send(message)
                    mark = {"body": codecs.BOM_UTF8, "more_body": True}
                    message = {"type": "http.response.body", **mark}
            await send(message)

        await app(scope, receive, sending)

    return marking
