"""Reads an xlsx workbook row by row, as a spreadsheet would show it."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import is_date_format
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

from ntf.directory.imports.cells import MAX_COLUMNS, Row, Sheet, check_width, holds_error
from ntf.directory.imports.workbook_limits import LAST_EXCEL_ROW, check_size, unpacked
from ntf.errors import Invalid, NtfError, TooLarge

_PADDED = re.compile(r"0+")
_MERGE = re.compile(rb"""<(?:\w+:)?mergeCell\s[^<>]*?ref\s*=\s*["']([$\w]+:[$\w]+)""")
_NOT_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")
_UNSAVED = "is a formula with no saved value; open the file in a spreadsheet and save it"
_DATE = "holds a date; format the column as text, and type the value again"
_ROUNDED = "holds a number that Excel has rounded; format the column as text, and type it again"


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
        raise Invalid(f"There is no sheet {wanted!r}, only: {', '.join(book.sheetnames)}.")
    return [Sheet(s.title, partial(_rows, reader, s, parts[s.title]), s.max_row) for s in chosen]


class _Parser(WorkSheetParser):
    """openpyxl gives a cell's formula or its value, so it cannot tell that a value is missing."""

    def __init__(self, reader: Any, part: str) -> None:
        super().__init__(reader.archive.open(part), reader.shared_strings, data_only=True)
        # A library that cannot calculate saves a stand-in, and asks Excel to replace it.
        settings = reader.archive.read(reader.parser.workbook_part_name)
        self._stand_ins = (None, 0) if _NOT_CALCULATED.search(settings) else (None,)

    def parse_cell(self, element: Element) -> dict[str, Any]:
        cell: dict[str, Any] = super().parse_cell(element)
        if element.find(FORMULA_TAG) is not None and cell["data_type"] != "b":
            empty_text = cell["data_type"] == "str" and element.find(VALUE_TAG) is not None
            if cell["value"] in self._stand_ins and not empty_text:
                cell["data_type"] = "f"
        return cell


def _rows(reader: Any, sheet: Any, part: str) -> Iterator[Row]:
    @cache
    def number_format(style: int) -> tuple[str, bool]:
        code = ReadOnlyCell(sheet, 1, 1, None, style_id=style).number_format or ""
        return code, is_date_format(code)

    with _reading():
        merges = _Merges(reader.archive, part)
        for number, found in _Parser(reader, part).parse():
            if number > LAST_EXCEL_ROW:
                raise TooLarge("The sheet has more rows than Excel allows.")
            width = max((cell["column"] for cell in found), default=0)
            check_width(width, number)
            cells, unreadable = [""] * width, {}
            for cell in found:
                cells[cell["column"] - 1], fault = _as_displayed(cell, number_format)
                if fault:
                    unreadable[cell["column"] - 1] = fault
            if unreadable or any(map(str.strip, cells)):
                yield merges.fill(number, cells, unreadable)


def _as_displayed(
    cell: dict[str, Any], number_format: Callable[[int], tuple[str, bool]]
) -> tuple[str, str | None]:
    """A cell's text, and why it cannot be trusted if it cannot."""
    kind, value = cell["data_type"], cell["value"]
    text = "" if value is None else str(value)
    if kind == "f":
        return "", _UNSAVED
    if kind == "e":
        return text, holds_error(text)
    if kind not in ("n", "d") or value is None:
        return text, None
    code, is_date = number_format(cell["style_id"] or 0)
    if is_date or kind == "d":
        return text, _DATE
    if isinstance(value, float) and abs(value) >= 1e15:
        return text, _ROUNDED
    if value == int(value):
        text = str(int(value)).zfill(len(code) if _PADDED.fullmatch(code) else 0)
    return text, None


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
                across = f"is merged with {get_column_letter(left)}{number}; unmerge them"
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
