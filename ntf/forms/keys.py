"""Keys made from the names that people type."""

import re
import unicodedata
import zlib
from collections.abc import Container
from itertools import chain, count

# CEL's reserved words and type names, and the names that NTF gives to conditions.
_RESERVED = frozenset(
    re.findall(
        r"\w+",
        """as break const continue else false for function if import in let loop namespace null
        package return true var void while bool bytes double int list map string uint
        context data group requester""",
    )
)
# Resolvers read these keys, so only a field of the right kind gets them.
_RESOLVED = {"counterpart": "person", "project": "text"}


def key_from(name: str, taken: Container[str], fallback: str) -> str:
    """`cafe_visit` for "Café visit". A name with no Latin letter gets `fallback`."""
    plain = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    stem = "_".join(re.findall(r"[a-z0-9]+", plain))[:48].rstrip("_")
    if not stem[:1].isalpha():
        stem = f"{fallback}_{stem}".rstrip("_")
    numbered = (f"{stem}_{number}" for number in count(2))
    return next(key for key in chain([stem], numbered) if key not in taken)


def field_key(label: str, kind: str, taken: Container[str]) -> str:
    """One that a condition can name."""
    # By its own label, or a later field would inherit the key, and the answers, of a removed one.
    key = key_from(label, (), f"field_{zlib.crc32(label.encode()):08x}")
    special = key in _RESERVED or _RESOLVED.get(key, kind) != kind
    return key_from(f"{key} field" if special else key, taken, "field")
