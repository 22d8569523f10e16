"""Turns a file into numbered rows of text, whether it is CSV or a workbook."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import openpyxl

from ntf.directory.imports.models import MAX_BYTES, MAX_ROWS, TOO_MANY_ROWS, ImportOptions
from ntf.directory.imports.workbook_limits import LAST_EXCEL_ROW, check_size
from ntf.errors import Invalid, NtfError, TooLarge

Row = tuple[int, list[str]]

_MAX_COLUMNS = 1000
_MAX_ROW_LENGTH = 1024 * 1024
# Leaves room for empty rows, and for addresses that run over several lines.
_MAX_LINES = 5 * MAX_ROWS
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u202a\u202c\u2060"))
_PADDED = re.compile(r"0+")
# How a CSV writer tells Excel that 007 is text.
_FORCED_TEXT = re.compile(r'="(.*)"|\'(\+?[\d ]+)')


@dataclass(frozen=True, slots=True)
class Sheet:
    """One way to read the file: a workbook's sheet, or text split at one separator."""

    name: str | None
    rows: Callable[[], Iterator[Row]]
    length: int | None


def open_sheets(data: bytes, options: ImportOptions) -> list[Sheet]:
    if len(data) > MAX_BYTES:
        raise TooLarge("The file is over the limit of 50 MB.")
    if data.startswith(b"PK\x03\x04"):
        return _workbook(data, options.sheet)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Invalid("This is an .xls or password-protected workbook. Save it as .xlsx or CSV.")
    text = _decode(data, options.encoding)
    length = max(text.count("\n"), text.count("\r"))
    if length > _MAX_LINES:
        raise TooLarge(TOO_MANY_ROWS)
    return [Sheet(None, partial(_csv_rows, text, separator), length) for separator in ",;\t|"]


def tidy(cell: str) -> str:
    """Without what nobody can see: odd spaces, line breaks, direction marks, split accents."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.translate(_INVISIBLE))
    cell = " ".join(cell.split())
    if cell.startswith(("=", "'")) and (forced := _FORCED_TEXT.fullmatch(cell)):
        return forced[1] or forced[2] or ""
    return cell


def _decode(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Invalid(
            f"Line {line} is not {error.encoding} text. Save the file as 'CSV UTF-8', or name its "
            "encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None
    except (LookupError, UnicodeError):
        raise Invalid(f"{encoding!r} is not an encoding that this file can be read in.") from None


def _csv_rows(text: str, separator: str) -> Iterator[Row]:
    line, row_length = 1, 0

    def lines() -> Iterator[str]:
        """The reader holds all of a row's cells before their number can be checked."""
        nonlocal row_length
        for found in re.finditer(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n", text):
            row_length += found.end() - found.start()
            if row_length > _MAX_ROW_LENGTH:
                raise TooLarge(f"Row {line} is over the limit of 1 MB.")
            yield found[0]

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, _not_too_wide(cells, line)
            line, row_length = reader.line_num + 1, 0
    except csv.Error as error:
        raise Invalid(f"Row {line} is not valid CSV; look for a stray quote ({error}).") from None


def _workbook(data: bytes, wanted: str | None) -> list[Sheet]:
    with _reading_workbook():
        check_size(zipfile.ZipFile(io.BytesIO(data)))
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(
                io.BytesIO(data), read_only=True, data_only=True, keep_links=False
            )
    if wanted is None:
        chosen = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    elif not (chosen := [s for s in book.worksheets if s.title.casefold() == wanted.casefold()]):
        raise Invalid(f"There is no sheet {wanted!r}, only: {', '.join(book.sheetnames)}.")
    return [Sheet(sheet.title, partial(_sheet_rows, sheet), sheet.max_row) for sheet in chosen]


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    # Exporters often state the wrong size, and rows past it would be dropped unseen.
    sheet.reset_dimensions()
    with _reading_workbook():
        for line, row in enumerate(sheet.iter_rows(), 1):
            if line > LAST_EXCEL_ROW:
                raise TooLarge("The sheet has more rows than Excel allows.")
            cells = [_as_displayed(cell) for cell in _not_too_wide(row, line)]
            if any(map(str.strip, cells)):
                yield line, cells


def _as_displayed(cell: Any) -> str:
    value = cell.value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and _PADDED.fullmatch(cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)


def _not_too_wide(cells: list[Any], line: int) -> list[Any]:
    if len(cells) > _MAX_COLUMNS:
        raise TooLarge(f"Row {line} is over the limit of {_MAX_COLUMNS:,} columns.")
    return cells


@contextmanager
def _reading_workbook() -> Iterator[None]:
    try:
        yield
    except (NtfError, MemoryError):
        raise
    except Exception as error:
        # A damaged workbook surfaces as almost any error of zipfile, zlib, XML or openpyxl.
        raise Invalid("The file is damaged or is not an .xlsx workbook. Save it again.") from error
