"""Refuses a workbook that is too large, before openpyxl spends time and memory on it.

A small file can unpack to a great deal. openpyxl streams a sheet row by row, but holds the shared
texts and the formatting whole, and each tag costs it a hundred bytes or more.
"""

import re
from collections.abc import Iterable, Iterator
from zipfile import BadZipFile, ZipFile, ZipInfo

from ntf.directory.imports.models import MAX_ROWS, TOO_MANY_ROWS
from ntf.errors import TooLarge
from ntf.phrases import Phrase

LAST_EXCEL_ROW = 1_048_576

_MB = 1024 * 1024
_MAX_UNPACKED_BYTES = 400 * _MB
# Bytes, then tags. A row's is far above its needs: the sheet's links count with its last row.
_ROW_LIMIT = 16 * _MB, 500_000
_FORMATTING_LIMIT = 16 * _MB, 500_000
_TEXT_LIMIT = 150 * _MB, 10_000_000

_SHEET = re.compile(r"worksheets/[^/]+\.xml$", re.IGNORECASE)
_TEXTS = re.compile(r"sharedStrings\.xml$", re.IGNORECASE)
_FORMATTING = re.compile(r"(styles|workbook|theme\d*|Types\]|core|custom)\.xml$|\.rels$")
_ROW_START = re.compile(rb"<(?:\w+:)?row\b")
_VALUE = re.compile(rb"[^>]</(?:\w+:)?[vt]>")


def check_size(archive: ZipFile) -> None:
    if sum(part.file_size for part in archive.infolist()) > _MAX_UNPACKED_BYTES:
        raise TooLarge("The workbook unpacks to over the limit of 400 MB. Save it as CSV.")
    for part in archive.infolist():
        chunks = unpacked(archive, part)
        if _SHEET.search(part.filename):
            _check_rows(chunks)
        elif _TEXTS.search(part.filename):
            _check_held_whole(chunks, _TEXT_LIMIT, Phrase("too much text"))
        elif _FORMATTING.search(part.filename):
            _check_held_whole(chunks, _FORMATTING_LIMIT, Phrase("too much formatting"))


def unpacked(archive: ZipFile, part: ZipInfo) -> Iterator[bytes]:
    with archive.open(part) as stream:
        while chunk := stream.read(_MB):
            # No workbook declares entities, and they would grow past what is measured here.
            if b"<!ENTITY" in chunk:
                raise BadZipFile(part.filename)
            yield chunk


def _check_rows(chunks: Iterator[bytes]) -> None:
    unfinished, seen, filled = b"", 0, 0
    for chunk in chunks:
        *rows, unfinished = _ROW_START.split(unfinished + chunk)
        seen += len(rows)
        # The last row is never counted, which makes up for the header.
        filled += sum(1 for row in rows if _VALUE.search(row))
        if filled > MAX_ROWS or seen > LAST_EXCEL_ROW:
            raise TooLarge(TOO_MANY_ROWS)
        _check_held_whole([unfinished], _ROW_LIMIT, Phrase("too large a row"))


def _check_held_whole(chunks: Iterable[bytes], limit: tuple[int, int], fault: str) -> None:
    (max_bytes, max_tags), size, tags = limit, 0, 0
    for chunk in chunks:
        size, tags = size + len(chunk), tags + chunk.count(b"<")
        if size > max_bytes or tags > max_tags:
            raise TooLarge(
                Phrase(
                    "The workbook has %(problem)s: the limit is %(megabytes)s MB and %(tags)s XML"
                    " tags. Save it as CSV.",
                    problem=fault,
                    megabytes=max_bytes // _MB,
                    tags=f"{max_tags:,}",
                )
            )
