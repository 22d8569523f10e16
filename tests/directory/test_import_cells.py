"""An import never clears or invents a value because it could not read a cell."""

import io
import zipfile
from datetime import date

import openpyxl
import pytest

from ntf.access.permissions import Caller
from ntf.directory.imports.models import ImportOptions, Problems, no_progress
from ntf.directory.imports.people_file import read_people
from ntf.directory.imports.plan import Plan
from ntf.directory.models import Person
from ntf.directory.spelling.spellings import KnownNames, Spellings
from ntf.errors import Invalid

EVE = Person("eve", "Eve Nair", "eve@example.com", None, "max", "Sales", "Pune")
MAX = Person("max", "Max Roy", "max@example.com", location="Delhi/NCR")
PIA = Person("pia", "Pia Sen", location="Austin, TX")
SHEET = "xl/worksheets/sheet1.xml"


def imported(data, **options):
    """Everyone as the file would leave them, and the report."""
    before, problems, asked = (
        {p.id: p for p in (EVE, MAX, PIA)},
        Problems(),
        ImportOptions(**options),
    )
    known = KnownNames(
        Spellings(person.location for person in before.values()),
        Spellings(["Sales"]),
        frozenset({"hr_manager", "hr_admin", "auditor"}),
    )
    data = data.encode() if isinstance(data, str) else data
    plan = Plan(read_people(data, asked, problems, no_progress), before, known, problems)
    plan.work_out(Caller.operator("acme"), asked, "hr_manager")
    return before | {change.after.id: change.after for change in plan.changes}, plan.report(asked)


def workbook(*rows, merged=(), xml=None):
    """`xml` replaces text in the sheet, for what openpyxl itself would not write."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for extent in merged:
        book.active.merge_cells(extent)
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(edited := io.BytesIO(), "w") as target:
        for name in source.namelist():
            part = source.read(name)
            if xml and name == SHEET:
                head, _, rest = part.partition(b'<c r="B2"')
                part = head + xml.encode() + rest.partition(b"</c>")[2]
            target.writestr(name, part)
    return edited.getvalue()


def test_a_cell_merged_over_rows_holds_for_each():
    rows = [
        ["Staff"],
        ["id", "name", "manager"],
        ["1", "A", "max"],
        ["2", "B"],
        ["3", "C"],
        [4, "D"],
    ]
    people, _ = imported(workbook(*rows, merged=["A1:C1", "C3:C5"]))
    assert [people[id].manager_id for id in "1234"] == ["max", "max", "max", None]


def test_a_person_merged_over_two_rows_is_one_person():
    rows = [["id", "name", "skill"], ["1", "A", "Go"], [None, None, "C"]]
    assert imported(workbook(*rows, merged=["A2:A3", "B2:B3"]))[1].created == 1


def test_a_cell_merged_over_two_fields_is_refused():
    rows = [["id", "department", "location"], ["eve", "Sales"]]
    with pytest.raises(Invalid, match=r"C2 \(location\) is merged with B2"):
        imported(workbook(*rows, merged=["B2:C2"]))


@pytest.mark.parametrize(
    "error", ["#REF!", "#N/A", "#DIV/0!", "#NAME?", "#NV", "Err:502", "#####", "#Error"]
)
@pytest.mark.parametrize("column", ["name", "manager", "location", "email", "roles", "status"])
def test_an_error_is_refused_naming_its_cell(column, error):
    for data in f"id,{column}\neve,{error}\n", workbook(["id", column], ["eve", error]):
        with pytest.raises(Invalid, match=rf"B2 \({column}\) holds the error"):
            imported(data)


def test_a_column_that_is_not_read_may_hold_anything():
    header, row = (
        ["id", "name", "pay", "age", "born"],
        ["1", "#1 Fan", "#REF!", "=1+1", date(2000, 1, 2)],
    )
    assert imported(workbook(header, row))[0]["1"].name == "#1 Fan"


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ('<c r="B2"><f>A1</f><v/></c>', "open the file in a spreadsheet and save it"),
        ('<c r="B2" t="str"><f>A1</f></c>', "no saved value"),
        ('<c r="B2"><f>A1</f><v>0</v></c>', "no saved value"),
        ('<c r="B2" t="d"><v>2026-01-02</v></c>', "holds a date"),
        ('<c r="B2"><v>1.23456789012346E+17</v></c>', "has rounded"),
    ],
)
def test_a_cell_that_has_lost_its_value_is_refused(cell, cause):
    with pytest.raises(Invalid, match=rf"B2 \(location\) .*{cause}"):
        imported(workbook(["id", "location"], ["eve", "x"], xml=cell))


@pytest.mark.parametrize(("saved", "location"), [("Goa", "Goa"), ("", None)])
def test_a_formula_gives_its_saved_value(saved, location):
    cell = f'<c r="B2" t="str"><f>A1</f><v>{saved}</v></c>'
    people, _ = imported(workbook(["id", "location"], ["eve", "x"], xml=cell))
    assert people["eve"].location == location


def test_a_file_cut_off_anywhere_in_its_last_row_changes_nothing():
    header, row = "id,first name,last name,manager,location,email\n", "eve,Eve,Nair,max,Pune"
    for length in range(len("eve"), len(row) + 1):
        people, report = imported(header + row[:length])
        assert people["eve"] == EVE
        assert "Was it cut short?" in report.warnings[1]


def test_a_short_row_sets_what_it_has_and_an_empty_cell_still_clears():
    people, _ = imported("id,location,manager\neve,Goa\nmax,,\n")
    assert (people["eve"].location, people["eve"].manager_id) == ("Goa", "max")
    assert people["max"].location is None


def test_a_workbooks_empty_cells_clear_unless_its_last_row_alone_is_unfinished():
    header, full = ["id", "name", "manager", "location"], ["pia", "Pia Sen", "max", "Pune"]
    people, report = imported(workbook(header, full, ["eve", "Eve Nair"]))
    assert people["eve"] == EVE
    assert "Some rows end early" in report.warnings[0]
    for rows in [["eve", "Eve Nair"], full], [full, ["eve", "Eve Nair", "max"]]:
        assert imported(workbook(header, *rows))[0]["eve"].location is None


@pytest.mark.parametrize("nothing", ["NaN", "<NA>", "(blank)", "(null)"])
def test_another_programs_word_for_nothing_is_no_location(nothing):
    people, _ = imported(f"id,location\neve,{nothing}\npia,Nan\n")
    assert (people["eve"].location, people["pia"].location) == (None, "Nan")


def test_text_in_several_styles_is_read_whole_and_without_its_pronunciation():
    cell = '<c t="inlineStr"><is><r><t>Go</t></r><r><t>a</t></r><rPh><t>ゴア</t></rPh></is></c>'
    people, _ = imported(workbook(["id", "location"], ["eve", "x"], xml=cell))
    assert people["eve"].location == "Goa"


@pytest.mark.parametrize("header", ["Position Status", "HR Status", "Assignment Status"])
@pytest.mark.parametrize(
    "word", ["Terminated", "Terminated - Voluntary", "RESIGNED", "In-Active", "Laid off"]
)
def test_a_leaver_is_counted_and_previewed_first(header, word):
    people, report = imported(f"id,name,{header}\n1,A,Active\neve,Eva,Leave\npia,,{word}\n")
    assert (people["pia"].status, people["eve"].status) == ("INACTIVE", "ACTIVE")
    assert (report.created, report.updated, report.deactivated, report.unchanged) == (1, 1, 1, 0)
    assert [(row.id, row.deactivated) for row in report.preview[:2]] == [
        ("pia", True),
        ("eve", False),
    ]


@pytest.mark.parametrize(
    "word", ["Terminated", "Left", "Absconded", "Terminated with cause", "Voluntarily Resigned"]
)
def test_an_unused_column_that_names_a_leaver_asks(word):
    text = f"id,name,Standing\neve,,Active\npia,,{word}\n"
    with pytest.raises(Invalid, match=r"'Standing'.* row 3.*--map status=\"Standing\""):
        imported(text)
    assert imported(text, columns={"status": "Standing"})[0]["pia"].status == "INACTIVE"
    assert imported(text, columns={"status": ""})[0]["pia"].status == "ACTIVE"


def test_a_remark_about_a_leaver_is_no_status():
    assert imported("id,name,Notes\neve,,Took over from Al (resigned)\n")[0]["eve"] == EVE


def test_a_second_status_column_asks_only_when_it_disagrees():
    header = (
        "id,Status,Position Status,Marital Status\neve,Active,Active,Single\nmax,Yes,,Separated\n"
    )
    assert imported(header + "pia,Inactive,Terminated,\n")[1].deactivated == 1
    with pytest.raises(Invalid, match="'Position Status' is not being read"):
        imported(header + "pia,Active,Terminated,\n")


@pytest.mark.parametrize(
    ("header", "cells", "name"),
    [
        ("Name,Last Name", "Eva,Rao", "Eva Rao"),
        ("Name,Last Name", "Eva Rao,RAO", "Eva Rao"),
        ("Name,Last Name", "Annabel,Anna", "Annabel Anna"),
        ("Name,Last", "Eva,Rao", "Eva Rao"),
        ("FName,LName", "Eva,Rao", "Eva Rao"),
        ("Name,First Name", "Rao,Eva", "Eva Rao"),
        ("Full Name,Last Name", "Eva Rao,Rao-Smith", "Eva Rao"),
        ("First Name,Last Name", "Eva,-", "Eva"),
        ("First Name,Phone", "Eve,", "Eve Nair"),
    ],
)
def test_no_part_of_a_name_is_dropped_or_doubled(header, cells, name):
    assert imported(f"id,{header}\neve,{cells}\n")[0]["eve"].name == name


@pytest.mark.parametrize(
    ("cell", "roles"),
    [
        ("hr_admin, auditor", [("auditor", None, None), ("hr_admin", None, None)]),
        ("HR Admin\nauditor", [("auditor", None, None), ("hr_admin", None, None)]),
        ("hr_admin and auditor", [("auditor", None, None), ("hr_admin", None, None)]),
        ("hr_admin auditor", [("auditor", None, None), ("hr_admin", None, None)]),
        ("auditor@pune,HR Admin", [("auditor", "Pune", None), ("hr_admin", None, None)]),
        (
            "auditor@Austin, TX, hr_admin",
            [("auditor", "Austin, TX", None), ("hr_admin", None, None)],
        ),
        ("auditor@Delhi/NCR", [("auditor", "Delhi/NCR", None)]),
        ("auditor@Delhi/NCR/Sales", [("auditor", "Delhi/NCR", "Sales")]),
        ("auditor@Pune/Sales", [("auditor", "Pune", "Sales")]),
    ],
)
def test_known_names_tell_what_a_comma_or_slash_parts(cell, roles):
    held = imported(f'id,roles\neve,"{cell}"\n')[0]["eve"].roles
    assert [(role.role, role.location, role.department) for role in held] == roles


@pytest.mark.parametrize("cell", ["Max Roy", "roy, max", "MAX@example.com", "Max Roy (max)"])
@pytest.mark.parametrize("header", ["Supervisor", "Manager Name", "Supervisor E-mail"])
def test_a_manager_may_be_given_by_name_or_address(header, cell):
    assert imported(f'id,{header}\npia,"{cell}"\n')[0]["pia"].manager_id == "max"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,name,manager\n1,Max Roy,\npia,,Max Roy\n", "could be any of max, 1"),
        ("id,status\neve,Active - Terminated\n", "is not a status such as"),
        ("id,name,Enabled\neve,,FALSE\n", "'Enabled' is not being read"),
        ("id,name,Status Code\nmax,,A\neve,,T\n", "says 't' in row 3"),
        ("id,name,email\n1,A,Eve@example.com\n", "eve@example.com is the address of 'eve'"),
        ('id,roles\neve,"auditor@Pune, Goa"\n', "'Goa' could be a role, or more of the location"),
        ("id,location,roles\neve,Pune/Sales,auditor@Pune/Sales\n", "and also a location and a"),
    ],
)
def test_what_can_be_read_in_two_ways_is_refused_naming_the_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        imported(text)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("id,email\neve,eve@example.com\npia,eve@example.com\n", "(eve and pia)"),
        ("id,roles\neve,hr_manger\n", "did you mean 'hr_manager'?"),
        ("id,roles\neve,auditor@Goa\n", "location 'Goa' is not known"),
        ("id,location\npia,Punne\n", "did you mean 'Pune'?"),
        ("id,name,Termination Date\neve,,2026-01-02\n", "deactivates nobody"),
    ],
)
def test_a_likely_slip_is_imported_with_a_warning(text, warning):
    assert warning in imported(text)[1].warnings[0]
