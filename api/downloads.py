"""Answers that are files."""

from collections.abc import AsyncIterable, Iterable

from fastapi.responses import StreamingResponse


def csv_download(name: str, chunks: Iterable[str] | AsyncIterable[str]) -> StreamingResponse:
    """`chunks` come from `ntf.spreadsheets.to_csv`."""
    disposition = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return StreamingResponse(chunks, media_type="text/csv", headers=disposition)
