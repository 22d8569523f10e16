"""Rows of text, as CSV and workbooks both give them, and what a cell's text stands for."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

from ntf.errors import TooLarge
from ntf.phrases import Phrase

MAX_COLUMNS = 1000
FLAGS = {
    **dict.fromkeys(["yes", "y", "true", "1"], True),
    **dict.fromkeys(["no", "n", "false", "0"], False),
}

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u202a\u202c\u2060"))
# How a CSV writer tells Excel that 007 is text.
_FORCED_TEXT = re.compile(r'="(.*)"|\'(\+?[\d ]+)')
_NOTHING = frozenset(
    {"", "-", "--", "\u2013", "\u2014", "n/a", "none", "null", "nil", "\\n"}
    | {"<na>", "<null>", "(null)", "(none)", "(blank)"}
)
# #REF! and its kin in any language, LibreOffice's Err:502, and a column too narrow to show.
ERROR = re.compile(
    r"#(?:[¡¿]?[^\W\d][\w/]*[!?]|N/[ABD](?: .*)?|NV|ERROR|GETTING_DATA|##+)|Err:\d{3}",
    re.IGNORECASE,
)
# The cell's text is then the date, which only a field of that type can take.
HOLDS_DATE = Phrase("holds a date; format the column as text, and type the value again")


class Row(NamedTuple):
    number: int
    cells: list[str]
    # By position: why a cell has no value that can be trusted.
    unreadable: Mapping[int, str] = MappingProxyType({})
    # The positions that are part of a merged cell which begins elsewhere.
    merged: Collection[int] = ()
    # The text ends here without a line break, so perhaps in the middle of a cell.
    unfinished: bool = False
    # The positions that a workbook holds as numbers, in which a point can only be a decimal one.
    numbers: Collection[int] = ()


@dataclass(frozen=True, slots=True)
class Sheet:
    """One way to read the file: a workbook's sheet, or text split at one separator."""

    name: str | None
    rows: Callable[[], Iterator[Row]]
    length: int | None


def tidy(cell: str) -> str:
    """Without what nobody can see: odd spaces, line breaks, direction marks, split accents."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.translate(_INVISIBLE))
    cell = " ".join(cell.split())
    if cell.startswith(("=", "'")) and (forced := _FORCED_TEXT.fullmatch(cell)):
        return forced[1] or forced[2] or ""
    return cell


def is_blank(cell: str) -> bool:
    return cell.lower() in _NOTHING or cell == "NaN"  # Nan is a name, and a province.


def holds_error(error: str) -> str:
    return Phrase("holds the error %(error)s; mend it, or empty the cell", error=error[:40])


def check_width(width: int, row: int) -> None:
    if width > MAX_COLUMNS:
        raise TooLarge(
            Phrase(
                "Row %(row)s is over the limit of %(most)s columns.",
                row=row,
                most=f"{MAX_COLUMNS:,}",
            )
        )
