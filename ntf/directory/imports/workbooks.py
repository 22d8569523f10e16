"""Reads an xlsx workbook row by row, as a spreadsheet would show it."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache, partial
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import is_date_format
from openpyxl.utils import coordinate_to_tuple, get_column_letter, range_boundaries
from openpyxl.utils.datetime import from_excel
from openpyxl.xml.constants import SHEET_MAIN_NS

from ntf.directory.imports.cells import (
    HOLDS_DATE,
    MAX_COLUMNS,
    Row,
    Sheet,
    check_width,
    holds_error,
)
from ntf.directory.imports.workbook_limits import LAST_EXCEL_ROW, check_size, unpacked
from ntf.errors import Invalid, NtfError, TooLarge
from ntf.phrases import Phrase

_ROW, _FORMULA, _VALUE, _INLINE, _RUN, _TEXT = (
    f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("row", "f", "v", "is", "r", "t")
)
_PADDED = re.compile(r"0+")
_MERGE = re.compile(rb"""<(?:\w+:)?mergeCell\s[^<>]*?ref\s*=\s*["']([$\w]+:[$\w]+)""")
_NOT_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")
_UNSAVED = Phrase("is a formula with no saved value; open the file in a spreadsheet and save it")
_ROUNDED = Phrase(
    "holds a number that Excel has rounded; format the column as text, and type it again"
)


def open_workbook(data: bytes, wanted: str | None) -> list[Sheet]:
    with _reading():
        check_size(ZipFile(io.BytesIO(data)))
        reader: Any = ExcelReader(io.BytesIO(data), read_only=True, keep_links=False)
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            reader.read()
        parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
    book = reader.wb
    if wanted is None:
        chosen = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    elif not (chosen := [s for s in book.worksheets if s.title.casefold() == wanted.casefold()]):
        raise Invalid(
            Phrase(
                "There is no sheet %(wanted)r, only: %(known)s.",
                wanted=wanted,
                known=", ".join(book.sheetnames),
            )
        )
    return [Sheet(s.title, partial(_rows, reader, s, parts[s.title]), s.max_row) for s in chosen]


class _Cell(NamedTuple):
    column: int
    kind: str  # The file's own letter for its type, or "f" for a formula with no saved value.
    text: str
    style: int


def _saved_rows(reader: Any, part: str) -> Iterator[tuple[int, list[_Cell]]]:
    """openpyxl's rows give a formula or its value, so cannot tell that a value is missing."""
    # A library that cannot calculate saves a stand-in, and asks Excel to replace it.
    settings = reader.archive.read(reader.parser.workbook_part_name)
    stand_in = "0" if _NOT_CALCULATED.search(settings) else None
    number = 0
    for _, row in iterparse(reader.archive.open(part)):
        if row.tag == _ROW:
            number, column, cells = int(float(row.get("r", number + 1))), 0, []
            for cell in row:
                column = coordinate_to_tuple(at)[1] if (at := cell.get("r")) else column + 1
                kind, text = _content(cell, reader.shared_strings, stand_in)
                cells.append(_Cell(column, kind, text, int(cell.get("s") or 0)))
            row.clear()
            yield number, cells


def _content(cell: Element, shared: list[str], stand_in: str | None) -> tuple[str, str]:
    kind, saved = cell.get("t", "n"), cell.findtext(_VALUE)
    if (inline := cell.find(_INLINE)) is not None:
        return kind, "".join(run.findtext(_TEXT, "") for run in (inline, *inline.findall(_RUN)))
    if cell.find(_FORMULA) is not None:
        missing = saved is None or (not saved and kind != "str")
        if missing or (kind == "n" and saved == stand_in):
            return "f", ""
    if saved and kind == "s":
        return kind, str(shared[int(saved)])
    return kind, str(bool(int(saved))) if saved and kind == "b" else saved or ""


def _rows(reader: Any, sheet: Any, part: str) -> Iterator[Row]:
    @cache
    def number_format(style: int) -> tuple[str, bool]:
        code = ReadOnlyCell(sheet, 1, 1, None, style_id=style).number_format or ""
        return code, is_date_format(code)

    with _reading():
        merges = _Merges(reader.archive, part)
        for number, found in _saved_rows(reader, part):
            if number > LAST_EXCEL_ROW:
                raise TooLarge("The sheet has more rows than Excel allows.")
            width = max((cell.column for cell in found), default=0)
            check_width(width, number)
            cells, unreadable = [""] * width, {}
            for cell in found:
                cells[cell.column - 1], fault = _as_displayed(cell, number_format, reader.wb.epoch)
                if fault:
                    unreadable[cell.column - 1] = fault
            if unreadable or any(map(str.strip, cells)):
                numbers = [cell.column - 1 for cell in found if cell.kind == "n" and cell.text]
                yield merges.fill(number, cells, unreadable)._replace(numbers=numbers)


def _as_displayed(
    cell: _Cell, number_format: Callable[[int], tuple[str, bool]], epoch: datetime
) -> tuple[str, str | None]:
    """A cell's text, and why it cannot be trusted if it cannot."""
    _, kind, text, style = cell
    if kind == "f":
        return "", _UNSAVED
    if kind == "e":
        return text, holds_error(text)
    if kind not in ("n", "d") or not text:
        return text, None
    code, is_date = number_format(style)
    if is_date or kind == "d":
        if kind == "n":
            with suppress(OverflowError, ValueError):
                text = str(from_excel(float(text), epoch))
        return text, HOLDS_DATE
    value = float(text) if set(text) & set(".Ee") else int(text)
    if isinstance(value, float) and abs(value) >= 1e15:
        return text, _ROUNDED
    if value != int(value):
        return str(value), None
    return str(int(value)).zfill(len(code) if _PADDED.fullmatch(code) else 0), None


class _Merges:
    """A merged cell's value is saved in its first cell only, and its extent after all the rows."""

    def __init__(self, archive: ZipFile, part: str) -> None:
        self._starting: defaultdict[int, list[Any]] = defaultdict(list)
        # By position: the last row covered, the text there, and what is wrong with it.
        self._covered: dict[int, tuple[int, str, str | None]] = {}
        rest = b""
        for chunk in unpacked(archive, archive.getinfo(part)):
            tags, _, rest = (rest + chunk).rpartition(b">")
            for extent in _MERGE.findall(tags) if b"mergeCell" in tags else ():
                left, top, right, bottom = range_boundaries(extent.decode())
                self._starting[top or 0].append((left, right, bottom))
            rest = rest[-1000:]

    def fill(self, number: int, cells: list[str], unreadable: dict[int, str]) -> Row:
        """Rows share a merged value. Columns cannot, since it is one field's or the other's."""
        self._covered = {at: span for at, span in self._covered.items() if span[0] >= number}
        merged = set(self._covered)
        for left, right, bottom in self._starting.pop(number, ()):
            first = left - 1
            if first < len(cells) and first not in merged and (cells[first] or first in unreadable):
                self._covered[first] = bottom, cells[first], unreadable.get(first)
                across = Phrase(
                    "is merged with %(letter)s%(number)s; unmerge them",
                    letter=get_column_letter(left),
                    number=number,
                )
                beside = range(left, min(right, MAX_COLUMNS))
                self._covered |= dict.fromkeys(beside, (bottom, "", across))
                merged.update(beside)
        cells += [""] * (max(merged, default=-1) + 1 - len(cells))
        for at in merged:
            _, cells[at], fault = self._covered[at]
            if fault:
                unreadable[at] = fault
        return Row(number, cells, unreadable, merged)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (NtfError, MemoryError):
        raise
    except Exception as error:
        # A damaged workbook surfaces as almost any error of zipfile, zlib, XML or openpyxl.
        raise Invalid("The file is damaged or is not an .xlsx workbook. Save it again.") from error
