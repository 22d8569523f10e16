import io

import openpyxl
import pytest

from ntf.directory.imports.models import ImportOptions, Problems, no_progress
from ntf.directory.imports.people_file import read_people
from ntf.errors import Invalid

CLEAN = "id,name,manager_id\n007,Zoë Rao,01\n01,Max Roy,\n"
EXPECTED = {"007": ("Zoë Rao", "01"), "01": ("Max Roy", "")}


def read(data, **options):
    problems = Problems()
    data = data.encode() if isinstance(data, str) else data
    file = read_people(data, ImportOptions(**options), problems, no_progress)
    problems.refuse_if_any()
    return {id: (row.fields["name"], row.manager) for id, row in file.people.items()}


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell in sheet["A"]:
            cell.number_format = "000"
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Staff list, May 2026\nName,Acme\n\n,,\n" + CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n01,", "\nid,name,manager_id\n01,"),
        CLEAN.replace("007", '"=""007"""').replace("ë ", "e\u0308\u00a0").replace(",", " , ", 2),
        'Employee ID,Full Name,Reports To\n"007", "Zoë\nRao", "01"\n01,Max Roy,',
        "Worker_Id;LAST NAME;first-name;Manager Name;Supervisor #\n007;Rao;Zoë;M;01\n01;Roy;Max;;",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text):
    assert read(text) == EXPECTED


def test_a_workbook_gives_ids_as_they_are_displayed():
    staff = [["Staff"], [], ["Emp No", "Name", "Manager"], [7, "Zoë Rao", "01"], ["01", "Max Roy"]]
    assert read(workbook(Notes=[["Exported in May"]], Staff=staff)) == EXPECTED


def test_two_sheets_of_people_need_a_choice():
    rows = [line.split(",") for line in CLEAN.splitlines()]
    data = workbook(Leavers=[["id", "name", "manager"], [1, "Gone"]], Staff=rows)
    with pytest.raises(Invalid, match=r"'Leavers', 'Staff'.*--sheet"):
        read(data)
    assert read(data, sheet="staff") == EXPECTED


@pytest.mark.parametrize(
    ("header", "field", "column"),
    [
        ("User ID,name,manager,Employee ID", "id", "User ID"),
        ("id,name,Reports To,Manager ID", "manager_id", "Reports To"),
    ],
)
def test_two_columns_for_one_field_need_a_choice(header, field, column):
    text = CLEAN.replace("id,name,manager_id", header)
    with pytest.raises(Invalid, match=f'--map {field}="{column}"'):
        read(text)
    assert read(text, columns={field: column}) == EXPECTED


def test_another_encoding_is_read_only_when_it_is_named():
    with pytest.raises(Invalid, match=r"Line 2 is not utf-8.*--encoding"):
        read(CLEAN.encode("cp1252"))
    assert read(CLEAN.encode("cp1252"), encoding="cp1252") == EXPECTED


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ("", {}, "is empty"),
        ("id,name\n,\n", {}, "a header and no rows"),
        ("Nummer;Naam\n1;A", {}, "--map id=HEADER. The headers are: 'Nummer', 'Naam'"),
        ('id,name\n1,"Open\n2,B\n', {}, "Row 2 is not valid CSV"),
        ("id,name\n1.23457E+11,A", {}, "Excel has rounded"),
        (CLEAN + "Total,2 people,", {}, "totals row"),
        ("id,name\n1,A\0", {}, "NUL"),
        (b"PK\x03\x04 cut short", {}, "damaged"),
        (CLEAN, {"columns": {"manager": "x"}}, "did you mean 'manager_id'"),
        (CLEAN, {"columns": {"id": "Badge"}}, "no column 'Badge'"),
        (CLEAN, {"encoding": "zip"}, "not an encoding"),
    ],
)
def test_an_unreadable_file_is_refused_naming_the_cause(data, options, cause):
    with pytest.raises(Invalid, match=cause):
        read(data, **options)
