"""Files past each limit, read by a process with little memory to spare."""

import io
import os
import zipfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import openpyxl
import pytest
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from ntf.directory.imports.models import MAX_BYTES, MAX_ROWS, ImportOptions, Problems, no_progress
from ntf.directory.imports.people_file import read_people
from ntf.errors import NtfError
from ntf.formats.yaml_files import read_yaml
from tests.support.memory import cap_memory, needs_memory_cap

pytestmark = needs_memory_cap

MB = 2**20
# A file of 50 MB is held twice: as bytes and as text.
SPARE_BYTES = 160 * MB
SHEET, STYLES, TEXTS = "xl/worksheets/sheet1.xml", "xl/styles.xml", "xl/sharedStrings.xml"
INDEX = "[Content_Types].xml"


def people(line_end):
    return line_end.join([b"id,name", *(b"%d,A" % id for id in range(MAX_ROWS + 1))])


def workbook(part, before, piece, times):
    """A small valid workbook, with a piece of XML repeated in one of its parts."""
    book = openpyxl.Workbook()
    book.active.append(["id", "name"])
    book.save(small := io.BytesIO())
    with zipfile.ZipFile(small) as source:
        parts = {name: source.read(name) for name in source.namelist()}
    # Excel keeps texts in a part of their own, and openpyxl writes none.
    parts[TEXTS] = f'<sst xmlns="{SHEET_MAIN_NS}"><si><t>A</t></si></sst>'.encode()
    listed = f'<Override PartName="/{TEXTS}" ContentType="{SHARED_STRINGS}"/></Types>'
    parts[INDEX] = parts[INDEX].replace(b"</Types>", listed.encode())
    with zipfile.ZipFile(big := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        head, mark, tail = parts.pop(part).rpartition(before)
        assert mark
        for name, content in parts.items():
            packed.writestr(name, content)
        with packed.open(part, "w") as padded:
            padded.writelines([head, *[piece * 1000] * (times // 1000), piece * (times % 1000)])
            padded.write(mark + tail)
    return big.getvalue()


def nested_aliases():
    levels = (f"- &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12))
    return "\n".join(["- &a0 x", *levels]).encode()


ROW = b"<row><c><v>1</v></c></row>"
FILES = {
    "large.csv": (lambda: bytes(MAX_BYTES + 1), "50 MB"),
    "long.csv": (lambda: people(b"\n"), "500,000 rows"),
    "long-from-a-mac.csv": (lambda: people(b"\r"), "500,000 rows"),
    "only-line-breaks.csv": (lambda: b"\n" * MAX_BYTES, "500,000 rows"),
    "wide.csv": (lambda: b"id,name\n" + b"ab," * 2000, "1,000 columns"),
    "one-line.csv": (lambda: b"ab," * 16 * MB, "1 MB"),
    "one-row.csv": (lambda: b"id,name\n" + b'"a\nbcdefghijklmnopqrstuvwxyz",' * MB, "1 MB"),
    "unpacks.xlsx": (lambda: workbook(SHEET, b"</sheetData>", b" " * 1024, 401 * 1024), "400 MB"),
    "long.xlsx": (lambda: workbook(SHEET, b"</sheetData>", ROW, MAX_ROWS + 1), "500,000 rows"),
    "wide.xlsx": (lambda: workbook(SHEET, b"</row>", b"<c/>", 10 * MB), "too large a row"),
    "styles.xlsx": (lambda: workbook(STYLES, b"</cellXfs>", b"<xf/>", 10 * MB), "formatting"),
    "text.xlsx": (lambda: workbook(TEXTS, b"</t>", b"x" * 1024, 200 * 1024), "too much text"),
    "texts.xlsx": (lambda: workbook(TEXTS, b"</sst>", b"<si/>", 10 * MB), "too much text"),
    "large.yaml": (lambda: b"#" * (MB + 1), "1 MiB"),
    "aliases.yaml": (nested_aliases, "aliases"),
    "endless.yaml": (lambda: b"&a [*a]", "aliases"),
}


def refusal(path):
    try:
        if path.suffix == ".yaml":
            read_yaml(path)
        else:
            read_people(path.read_bytes(), ImportOptions(), Problems(), no_progress)
    except NtfError as error:
        return error.message
    return "accepted"


def reader_id():
    """Being in this module, it has the reader import all that it needs before it is capped."""
    return os.getpid()


@pytest.fixture(scope="module")
def capped():
    with ProcessPoolExecutor(1, get_context("spawn")) as reader:
        cap_memory(reader.submit(reader_id).result(), SPARE_BYTES)
        yield reader


@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit_is_refused_by_name_within_a_memory_cap(capped, tmp_path, name):
    content, limit = FILES[name]
    (path := tmp_path / name).write_bytes(content())
    assert limit in capped.submit(refusal, path).result()
    path.unlink()
