"""Reads a people file into the fields that each row sets. It knows nothing of the database."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import Any, get_args
from zoneinfo import available_timezones

from ntf.directory.imports.models import ImportOptions, Problems, Progress
from ntf.directory.imports.table import Table, headers, is_blank, missing_column, open_table
from ntf.directory.models import PersonChange, Status, email_address, phone_number
from ntf.errors import Invalid

_ID = "id,no,num,number,code"
_WORKER = "employee,emp,worker,staff,person,personnel,associate,user"
_BOSS = "manager,mgr,line manager,reporting manager,supervisor,reports to,reporting to"

VOCABULARY = {
    "id": [headers(_WORKER, _ID) | headers("id")],
    "name": [
        headers("name,full name,employee name,worker name,staff name,employee full name"),
        headers("display name,legal name,emp name"),
    ],
    "first_name": [headers("first name,given name,forename,legal first name")],
    "last_name": [headers("last name,family name,surname,legal last name")],
    "email": [
        headers("work,business,company,official,office", "email,email address,email id"),
        headers("email,mail,employee email", ",address,id"),
    ],
    "phone": [
        headers("mobile,mobile phone,cell,cell phone", ",no,number"),
        headers("phone,work phone,telephone,contact", ",no,number") - {"contact"},
    ],
    "manager_id": [headers(_BOSS, f",{_ID},employee id,emp id,employee number,employee code")],
    "department": [headers("department,dept", f"{_ID},key"), headers("department,dept", ",name")],
    "location": [
        headers("location,work location,office location", ",name,id,code"),
        headers("office,site,branch"),
    ],
    "timezone": [headers("time zone,tz")],
    "locale": [headers("locale"), headers("language,preferred language")],
    "status": [headers("status,employee status,employment status,worker status,active,is active")],
    "roles": [headers("roles,ntf roles")],
}

_STATUSES = {
    **{status.lower(): status for status in get_args(Status)},
    **dict.fromkeys(["yes", "y", "true", "1", "employed", "current", "on leave"], "ACTIVE"),
    **dict.fromkeys(["no", "n", "false", "0", "terminated", "left", "exited"], "INACTIVE"),
}
# What Excel leaves of a long number: 1.23457E+11.
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)


@dataclass(slots=True)
class PersonRow:
    row: int
    fields: dict[str, Any]
    manager: str | None  # as typed; None when the file has no such column


@dataclass(slots=True)
class PeopleFile:
    table: Table
    people: dict[str, PersonRow] = field(default_factory=dict)
    # The rows in which a contact detail was there but of no use, by field.
    unusable: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))


def read_people(
    data: bytes, options: ImportOptions, problems: Problems, progress: Progress
) -> PeopleFile:
    file = PeopleFile(open_table(data, options, VOCABULARY))
    if len(file.table.positions) == 1:
        raise missing_column("name", file.table.header)
    for row, cells in file.table.records(problems, progress):
        person = cells.pop("id")
        if fault := id_fault(person):
            problems.add("Rows without a usable id", row, fault)
        elif person in file.people:
            first = file.people[person].row
            problems.add("Duplicate ids", row, f"{person!r} is also in row {first}")
        else:
            manager = cells.pop("manager_id", None)
            file.people[person] = PersonRow(row, _fields(cells, row, file, problems), manager)
    return file


def id_fault(cell: str) -> str | None:
    if is_blank(cell) or not any(map(str.isalnum, cell)):
        return "the id is blank, or only punctuation"
    if cell.lower().rstrip(":") in ("total", "totals", "grand total"):
        return "this looks like a totals row; remove it"
    if len(cell) > 200 or not cell.isprintable():
        return "the id is over 200 characters, or holds a control character"
    if _ROUNDED.fullmatch(cell):
        return f"Excel has rounded the id to {cell}; format the column as text"
    return None


def _fields(
    cells: dict[str, str], row: int, file: PeopleFile, problems: Problems
) -> dict[str, Any]:
    # Null and None are real surnames, so only an empty name is blank.
    parts = [cells.pop("first_name", ""), cells.pop("last_name", "")]
    name = cells.pop("name", "") or " ".join(filter(None, parts))
    given: dict[str, Any] = {key: None if is_blank(cell) else cell for key, cell in cells.items()}
    if name:
        given["name"] = name
    if status := given.pop("status", None):
        given["status"] = _STATUSES.get(status.lower(), status)
    if zone := given.get("timezone"):
        given["timezone"] = _zones().get(zone.lower(), zone)
    if "roles" in given:
        given["roles"] = [_role(r) for r in (given["roles"] or "").split(";") if r.strip()]
    contact = {}
    for key, parse in (("email", email_address), ("phone", phone_number)):
        if given.get(key):
            try:
                contact[key] = parse(given.pop(key))
            except ValueError:
                file.unusable[key].append(row)
    try:
        return PersonChange.parse(given).given() | contact
    except Invalid as error:
        for fault in error.details["errors"]:
            key = fault["field"].partition(".")[0]
            shown = (cells.get(key) or name)[:60]
            problems.add(f"Invalid {key}", row, f"{shown!r}: {fault['message']}")
        return {"name": name}


def _role(text: str) -> dict[str, str | None]:
    """`hr_manager`, `hr_manager@Pune`, `hr_manager@Pune/Sales` or `hr_manager@/Sales`."""
    role, _, scope = text.partition("@")
    location, _, department = scope.partition("/")
    return {
        "role": role.strip().lower().replace(" ", "_"),
        "location": location.strip() or None,
        "department": department.strip() or None,
    }


@cache
def _zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in available_timezones()}
