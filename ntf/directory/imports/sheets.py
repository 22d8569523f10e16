"""Turns a file into numbered rows of text, whether it is CSV or a workbook."""

import csv
import re
from collections.abc import Iterator
from functools import partial

from ntf.directory.imports.cells import Row, Sheet, check_width
from ntf.directory.imports.models import MAX_BYTES, MAX_ROWS, TOO_MANY_ROWS, ImportOptions
from ntf.directory.imports.workbooks import open_workbook
from ntf.errors import Invalid, TooLarge
from ntf.phrases import Phrase

_MAX_ROW_LENGTH = 1024 * 1024
# Leaves room for empty rows, and for addresses that run over several lines.
_MAX_LINES = 5 * MAX_ROWS


def open_sheets(data: bytes, options: ImportOptions) -> list[Sheet]:
    if len(data) > MAX_BYTES:
        raise TooLarge("The file is over the limit of 50 MB.")
    if data.startswith(b"PK\x03\x04"):
        return open_workbook(data, options.sheet)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Invalid("This is an .xls or password-protected workbook. Save it as .xlsx or CSV.")
    text = _decode(data, options.encoding)
    length = max(text.count("\n"), text.count("\r"))
    if length > _MAX_LINES:
        raise TooLarge(TOO_MANY_ROWS)
    return [Sheet(None, partial(_csv_rows, text, separator), length) for separator in ",;\t|"]


def _decode(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        message = Phrase(
            "Line %(line)s is not %(encoding)s text. Save the file as “CSV UTF-8”, or name its "
            "encoding under Columns and options.",
            line=line,
            encoding=error.encoding,
        )
        english = (
            f"Line {line} is not {error.encoding} text. Save the file as 'CSV UTF-8', or name its "
            "encoding, as in --encoding cp1252 or --encoding utf-16."
        )
        raise Invalid(message.in_api(english)) from None
    except (LookupError, UnicodeError):
        raise Invalid(
            Phrase(
                "%(encoding)r is not an encoding that this file can be read in.", encoding=encoding
            )
        ) from None


def _csv_rows(text: str, separator: str) -> Iterator[Row]:
    line, row_length, unfinished = 1, 0, False

    def lines() -> Iterator[str]:
        """The reader holds all of a row's cells before their number can be checked."""
        nonlocal row_length, unfinished
        for found in re.finditer(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n", text):
            row_length += found.end() - found.start()
            if row_length > _MAX_ROW_LENGTH:
                raise TooLarge(Phrase("Row %(line)s is over the limit of 1 MB.", line=line))
            unfinished = not found[0].endswith(("\r", "\n"))
            yield found[0]

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                check_width(len(cells), line)
                yield Row(line, cells, unfinished=unfinished)
            line, row_length = reader.line_num + 1, 0
    except csv.Error as error:
        message = Phrase("Row %(row)s is not valid CSV; look for a stray quote.", row=line)
        raise Invalid(message.in_api(f"{message.removesuffix('.')} ({error}).")) from None
