"""The limits on files, and what NTF makes of a file's name and first bytes."""

import re
import unicodedata
from datetime import timedelta
from uuid import UUID

from ntf.phrases import Phrase
from ntf.values import printable

MAX_BYTES = 20 * 1024 * 1024
TOO_LARGE = Phrase("The file is over the limit of 20 MB.")
MAX_PER_REQUEST = 20
UNATTACHED_FOR = timedelta(hours=24)
# For each uploader, so that nobody fills the disk with files that no request shows.
MAX_UNATTACHED = 200

PDF = "application/pdf"
OPAQUE = "application/octet-stream"
# Only what a browser shows without running it. SVG can hold a script, so it is not here.
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    PDF: rb"%PDF-",
}

_MAX_NAME = 200
# Control characters, and those that reorder text and so can show `fdp.exe` as `exe.pdf`.
_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def media_type_of(start: bytes) -> str:
    """By the content alone: the name and the declared type are whatever the sender likes."""
    found = (kind for kind, mark in _SIGNATURES.items() if re.match(mark, start, re.DOTALL))
    return next(found, OPAQUE)


def clean_name(given: str) -> str:
    """Without its folders. A long one loses its middle, so that it keeps its extension."""
    last = re.split(r"[/\\]", printable(given, len(given)))[-1]
    name = unicodedata.normalize("NFC", _UNSEEN.sub("", last)).strip() or "file"
    return name if len(name) <= _MAX_NAME else f"{name[: _MAX_NAME - 21]}…{name[-20:]}"


def id_in(text: str) -> UUID | None:
    """Only as NTF wrote it, so that a file has one spelling in every context."""
    is_id = re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text)
    return UUID(text) if is_id else None
