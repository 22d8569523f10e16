import csv

import pytest

from ntf.directory import queries
from ntf.directory.imports.models import ImportOptions
from ntf.directory.imports.people import import_people
from ntf.directory.models import Role
from ntf.errors import Conflict, Forbidden, Invalid
from tests.support.cli import ntf
from tests.support.oracle_hr import ORACLE, needs_oracle_hr


@pytest.fixture
def run(idle_org):
    async def run(text, by="omar", **options):
        async with idle_org.tx() as tx:
            caller = idle_org.caller(by)
            return await import_people(tx, caller, text.encode(), ImportOptions(**options))

    return run


@pytest.fixture
def everyone(idle_org):
    async def load():
        async with idle_org.tx() as tx:
            return await queries.load(tx)

    return load


@pytest.mark.parametrize("nobody", ["", "None", "N/A", "NULL", "-", "NA"])
async def test_managers_may_follow_their_reports_and_ids_stay_as_typed(run, everyone, nobody):
    await run(f"id,name,manager\n007,Bond,01\n7,Seven,007.0\n01,M,{nobody}\n")
    people = await everyone()
    assert [people[id].manager_id for id in ("007", "7", "01")] == ["01", "007", None]


async def test_a_file_with_faults_imports_nothing_and_counts_each_kind(run, everyone):
    before = await everyone()
    absent = "".join(f"x{n},X,ghost,\n" for n in range(7))
    with pytest.raises(Invalid) as refusal:
        await run(
            "id,name,manager,status\n1,Good,,\n1,Twice,,\n2,A,3,\n3,B,2,\ndana,Dana,eve,\n"
            f"4,Doe, Jane,,x\n,No Id,,\n5,,,\n6,C,,retiring\n{absent}"
        )
    assert refusal.value.details["counts"] == {
        "Duplicate ids": 1,
        "Rows with too many cells": 1,
        "Rows without a usable id": 1,
        "Invalid status": 1,
        "Missing names": 1,
        "Unknown managers": 7,
        "Reporting loops": 2,
    }
    for named in ("row 3: '1' is also in row 2", "row 6: dana → eve → max → dana", "and 2 more"):
        assert named in refusal.value.message
    assert await everyone() == before


async def test_what_a_second_file_does_not_mention_stays(run, everyone, announced):
    await run("id,name,email,roles\n1,Ira,i@example.com,hr_manager@Pune; HR Admin;it@/eng\n")
    first = (await everyone())["1"]
    report = await run("id,name\n1,Ira Rao\neve,Eve\n")
    second = (await everyone())["1"]
    assert (second.name, second.email, second.roles) == ("Ira Rao", first.email, first.roles)
    assert second.roles == (
        Role(role="hr_admin"),
        Role(role="hr_manager", location="Pune"),
        Role(role="it", department="eng"),
    )
    assert (report.created, report.updated, report.unchanged) == (0, 1, 1)
    assert await announced() == [["1"]]


async def test_letter_case_does_not_split_a_location_or_lose_a_manager(run, everyone):
    report = await run(
        "ID,NAME,LOCATION,MANAGER,STATUS,TIME ZONE\n1,A,PUNE,Max,Active,asia/kolkata"
    )
    person = (await everyone())["1"]
    assert (person.location, person.manager_id, person.timezone) == ("Pune", "max", "Asia/Kolkata")
    assert "'PUNE' as 'Pune'" in report.warnings[0]


async def test_a_department_or_calendar_with_nobody_in_it_settles_the_spelling(ada, run, everyone):
    await ada.put("/departments/Legal", json={"head_id": "max"})
    await ada.put("/calendars/Goa", json={"timezone": "Asia/Kolkata"})
    await run("id,name,department,location\n1,A,LEGAL,goa\n")
    person = (await everyone())["1"]
    assert (person.department, person.location) == ("Legal", "Goa")


@pytest.mark.parametrize(("known", "saved"), [("007", "7"), ("12", "12.0"), ("E1", "e1")])
async def test_an_id_that_a_spreadsheet_changed_is_not_a_new_person(run, known, saved):
    await run(f"id,name\n{known},Bond\n")
    with pytest.raises(Invalid, match=f"row 2: '{saved}' has the name of '{known}'"):
        await run(f"id,name\n{saved},Bond\n", deactivate_missing=True)
    assert (await run(f"id,name\n{saved},Another\n", dry_run=True)).created == 1
    assert (await run(f"id,name\n{known},Bond\n{saved},Bond\n")).created == 1


async def test_a_dry_run_previews_the_import_and_writes_nothing(run, everyone, announced):
    before, text = await everyone(), "id,name,manager\n1,Ira,eve\neve,Eve,pia\n"
    dry = await run(text, dry_run=True)
    assert [(change.id, change.new) for change in dry.preview] == [("eve", False), ("1", True)]
    assert dry.preview[0].fields == {"manager_id": ("max", "pia")}
    assert (await everyone(), await announced()) == (before, [])
    assert await run(text) == dry.model_copy(update={"dry_run": False})


async def test_missing_people_are_deactivated_but_not_the_importer_or_last_owner(
    idle_org, run, everyone
):
    pia = await idle_org.person("pia")
    report = await run("id,name\neve,Eve\n", by="ada", deactivate_missing=True)
    assert {id for id, person in (await everyone()).items() if person.active} == {
        *("eve", "ada", "omar")
    }
    assert report.deactivated == 8
    await run("id,status\npia,active\n")
    assert (await pia.get("/people/pia")).status_code == 401


@pytest.mark.parametrize(
    ("by", "text", "error"),
    [
        ("eve", "id,name\n1,A", Forbidden),
        ("ada", "id,roles\nada,hr_admin;finance_admin", Forbidden),
        ("ada", "id,email\nomar,ada@example.com", Forbidden),
        ("omar", "id,status\nomar,terminated", Conflict),
    ],
)
async def test_a_file_can_do_nothing_that_its_importer_could_not(run, by, text, error):
    with pytest.raises(error):
        await run(text, by=by)


async def test_locations_with_no_fallback_approver_are_warned_of(run):
    report = await run("id,location,roles\nhana,Pune,hr_manager@Pune\nhugo,Goa,\n")
    assert len(report.warnings) == 1
    assert "people at: Goa (1). " in report.warnings[0]


async def test_departments_are_all_or_nothing_and_need_known_heads(idle_org, ada, tmp_path):
    file = tmp_path / "departments.csv"
    command = ["departments", "import", file, "--tenant", idle_org.tenant, "--map", "head_id=Boss"]
    file.write_text("Department;Boss\nENG;max\noffice;ghost\n")
    with pytest.raises(Invalid, match="row 3: nobody has the id 'ghost'"):
        await ntf(idle_org.runtime, *command)
    assert (await ada.get("/departments/eng")).json()["head_id"] == "dana"
    file.write_text("Department;Boss\nENG;max\noffice;N/A\n")
    result = await ntf(idle_org.runtime, *command)
    assert (await ada.get("/departments/eng")).json()["head_id"] == "max"
    assert "1 new, 1 updated" in result.stdout
    assert "no head: office." in result.stderr


@needs_oracle_hr
async def test_oracles_hr_sample_imports_as_it_is(idle_org, ada, everyone):
    tenant = ("--tenant", idle_org.tenant)
    result = await ntf(idle_org.runtime, "people", "import", ORACLE / "employees.csv", *tenant)
    await ntf(idle_org.runtime, "departments", "import", ORACLE / "departments.csv", *tenant)
    assert result.stderr.count("107 of the rows gave no e-mail address") == 1
    people = await everyone()
    for row in csv.DictReader((ORACLE / "employees.csv").read_text().splitlines()):
        person = people[row["employee_id"]]
        assert (person.name, person.email) == (f"{row['first_name']} {row['last_name']}", None)
        assert person.manager_id == (row["manager_id"] or None)
        assert person.department == (row["department_id"] or None)
    sales = {"key": "80", "name": "Sales", "head_id": "145"}
    sales["people"] = {"145": {"name": people["145"].name}}
    assert (await ada.get("/departments/80")).json() == sales


async def test_each_person_that_an_import_changes_is_audited(ada, run):
    await run("id,name,status\neve,Eve,Terminated\npia,Pia Sen,Active\n")
    entries = (await ada.get("/audit", params={"action": "person.updated"})).json()["items"]
    assert {entry["target"]: entry["details"] for entry in entries} == {
        "eve": {"fields": ["status"], "status": "INACTIVE"}
        | {"before": {"status": "ACTIVE"}, "after": {"status": "INACTIVE"}},
        "pia": {"fields": ["name"]},
    }


async def test_a_department_keeps_its_head_when_the_cell_cannot_be_read(idle_org, ada, tmp_path):
    async def head_after(text):
        (file := tmp_path / "departments.csv").write_text(f"Department,Name,Head\n{text}\n")
        await ntf(idle_org.runtime, "departments", "import", file, "--tenant", idle_org.tenant)
        return (await ada.get("/departments/eng")).json()["head_id"]

    with pytest.raises(Invalid, match=r"C2 \(Head\) holds the error #N/A"):
        await head_after("eng,Engineering,#N/A")
    assert await head_after("eng,Engineering") == "dana"
    address = (await ada.get("/people/max")).json()["email"]
    assert await head_after(f"eng,Engineering,{address}") == "max"
