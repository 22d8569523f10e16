import io
from datetime import date, datetime

import pytest
from openpyxl import Workbook
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from ntf.directory.fields.attributes import PersonField
from ntf.directory.imports.models import ImportOptions, Problems, no_progress
from ntf.directory.imports.people import import_people
from ntf.directory.imports.people_file import read_people
from ntf.errors import Forbidden, Invalid

TYPES = {"limit": "NUMBER", "joined": "DATE", "remote": "BOOLEAN", "grade": "TEXT"}
FIELDS = {key: PersonField(key=key, label=f"Own {key}", type=type) for key, type in TYPES.items()}


def read(data, **options):
    problems = Problems()
    file = read_people(data, ImportOptions(**options), problems, no_progress, FIELDS, "INR")
    problems.refuse_if_any()
    return [row.attributes for row in file.people.values()]


def column(key, cells):
    rows = "".join(f'e{number},"{cell}"\n' for number, cell in enumerate(cells))
    return [values[key] for values in read(f"id,{key}\n{rows}".encode())]


def workbook(*rows, epoch=None):
    book, saved = Workbook(), io.BytesIO()
    book.epoch = epoch or book.epoch
    for row in rows:
        book.active.append(row)
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("key", "meanings"),
    [
        ("limit", {"25,000": 25000, "2,00,000": 200000, "25 000": 25000, "0": 0, "": None}),
        ("limit", {"25,000.50": 25000.5, "1.250": 1.25, "25,000": 25000, "-3": -3}),
        ("limit", {"25.000,50": 25000.5, "25.000": 25000}),
        ("limit", {"₹25,000": 25000, "Rs. 1,00,000": 100000, "500 INR": 500, "N/A": None}),
        ("joined", {"13/02/2026": "2026-02-13", "01/02/2026": "2026-02-01"}),
        ("joined", {"1/2/2026 0:00": "2026-01-02", "2/13/2026 12:00:00 AM": "2026-02-13"}),
        ("joined", dict.fromkeys(["2026/3/3", "03.03.2026", "3-Mar-2026"], "2026-03-03")),
        ("joined", dict.fromkeys(["March 3, 2026", "2026-03-03T00:00:00Z"], "2026-03-03")),
        ("remote", {"Yes": True, "n": False, "TRUE": True, "0": False, "-": None}),
        ("grade", {"007": "007", " M1 ": "M1", "": None}),
    ],
)
def test_a_cell_is_read_as_its_writer_meant_it(key, meanings):
    assert column(key, meanings) == list(meanings.values())


@pytest.mark.parametrize(
    ("key", "cells", "cause"),
    [
        ("limit", ["25.000"], "could be 25 or 25000"),
        ("limit", ["25,000", "25,00"], "could be 25000 or 25"),
        ("limit", ["25,00", "1,200.50"], "is written otherwise"),
        *(("limit", [cell], "not a number") for cell in ("$500", "2 lakh", "1,2,3", "1.2E+5", ".")),
        ("limit", ["#REF!"], "holds the error"),
        ("joined", ["01/02/2026"], "could be 2026-02-01 or 2026-01-02"),
        ("joined", ["13/02/2026", "02/13/2026"], "is written otherwise"),
        *(
            ("joined", [cell], "is not a date")
            for cell in ("13-Feb-26", "30/02/2026", "46000", "2026-01-31T18:30:00Z")
        ),
        ("remote", ["maybe"], "must be yes or no"),
    ],
)
def test_an_unclear_cell_is_refused_by_name(key, cells, cause):
    with pytest.raises(Invalid, match=rf"row 2: B2 \({key}\).*{cause}"):
        column(key, cells)


@pytest.mark.parametrize("epoch", [None, CALENDAR_MAC_1904])
def test_a_workbooks_own_numbers_and_dates_are_never_ambiguous(epoch):
    data = workbook(
        ["id", "Own limit", "joined", "remote"],
        ["a", 25.125, date(2026, 2, 1), True],
        ["b", "25,000", datetime.fromisoformat("1965-01-02 09:30"), None],
        epoch=epoch,
    )
    assert read(data) == [
        {"limit": 25.125, "joined": "2026-02-01", "remote": True},
        {"limit": 25000, "joined": "1965-01-02", "remote": None},
    ]
    with pytest.raises(Invalid, match=r"B2 \(grade\) holds a date"):
        read(workbook(["id", "grade"], ["a", date(2026, 3, 1)]))


def test_a_cell_that_is_missing_or_cut_off_sets_nothing():
    assert read(b"id,grade,limit,name\na,M1\nb,M2,25") == [{"grade": "M1"}, {"grade": "M2"}]


def test_two_columns_for_a_field_need_a_choice():
    data = b"id,grade,Own grade\na,M1,M2\n"
    with pytest.raises(Invalid, match="could each be"):
        read(data)
    assert read(data, columns={"attributes.grade": "Own grade"}) == [{"grade": "M2"}]


async def test_an_import_previews_and_merges_attributes(idle_org, ada):
    for key, type in (TYPES | {"hr_partner": "PERSON"}).items():
        await ada.put(f"/person-fields/{key}", json={"type": type})
    await ada.put("/people/eve", json={"attributes": {"grade": "IC", "limit": 5}})

    async def run(rows, by="omar", **options):
        async with idle_org.tx() as tx:
            data = f"id,name,Limit,remote,HR partner\n{rows}".encode()
            return await import_people(tx, idle_org.caller(by), data, ImportOptions(**options))

    rows = "eve,,,no,New Partner\nnew,New Partner,0,,\n"
    assert (await run(rows, dry_run=True)).preview[0].fields == {
        "attributes.limit": ("5", None),
        "attributes.remote": (None, "no"),
        "attributes.hr_partner": (None, "new"),
    }
    await run(rows)
    held = [(await ada.get(f"/people/{id}")).json()["attributes"] for id in ("eve", "new")]
    assert held == [{"grade": "IC", "remote": False, "hr_partner": "new"}, {"limit": 0}]
    assert (await run(rows)).unchanged == 2
    with pytest.raises(Invalid, match=r"E2 \(HR partner\): nobody has"):
        await run("eve,,,,Nobody\n")
    with pytest.raises(Forbidden, match="own person fields"):
        await run("ada,,1000000,,\n", by="ada")
