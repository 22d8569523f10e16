"""Reads a people file into the fields that each row sets. It knows nothing of the database."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from types import MappingProxyType
from typing import Any
from zoneinfo import available_timezones

from ntf.directory.fields.attributes import Fields
from ntf.directory.imports.cells import Row, is_blank
from ntf.directory.imports.field_columns import (
    FieldColumn,
    column_name,
    field_columns,
    vocabulary_of,
)
from ntf.directory.imports.models import ImportOptions, Problems, Progress
from ntf.directory.imports.statuses import UnusedColumns, status_in
from ntf.directory.imports.table import Table, headers, missing_column, open_table, plain
from ntf.directory.models import PersonChange, email_address, phone_number
from ntf.errors import Invalid
from ntf.phrases import Phrase

_ID = "id,no,num,number,code"
_WORKER = "employee,emp,worker,staff,person,personnel,associate,user"
_BOSS = "manager,mgr,line manager,reporting manager,supervisor,reports to,reporting to"

VOCABULARY = {
    "id": [headers(_WORKER, _ID) | headers("id")],
    "name": [
        headers("name,full name,employee name,worker name,staff name,employee full name"),
        headers("display name,legal name,emp name"),
    ],
    "first_name": [
        headers("first name,given name,forename,legal first name"),
        headers("first,fname"),
    ],
    "last_name": [headers("last name,family name,surname,legal last name"), headers("last,lname")],
    "email": [
        headers("work,business,company,official,office", "email,email address,email id"),
        headers("email,mail,employee email", ",address,id"),
    ],
    "phone": [
        headers("mobile,mobile phone,cell,cell phone", ",no,number"),
        headers("phone,work phone,telephone,contact", ",no,number") - {"contact"},
    ],
    "manager_id": [
        headers(_BOSS, f",{_ID},employee id,emp id,employee number,employee code"),
        headers(_BOSS, "email,email address,email id,work email"),
        headers(_BOSS, "name,full name"),
    ],
    "department": [headers("department,dept", f"{_ID},key"), headers("department,dept", ",name")],
    "location": [
        headers("location,work location,office location", ",name,id,code"),
        headers("office,site,branch"),
    ],
    "timezone": [headers("time zone,tz")],
    "locale": [headers("locale"), headers("language,preferred language")],
    "status": [
        headers("status,employee status,employment status,worker status,active,is active"),
        headers(f"{_WORKER},position,assignment,hr,employment,active", "status,status description"),
    ],
    "roles": [headers("roles,ntf roles")],
}

# Under any other header, a name beside one of its parts may be just the other part.
_WHOLE_NAME = re.compile("full|display|legal")
_WORD = re.compile(r"[^\s,.-]+")
# What Excel leaves of a long number: 1.23457E+11.
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_NOT_THE_STATUS = Phrase(
    "If the column means something else, give Status a dash (-) under Columns and options."
).in_api('If the column means something else, add --map status="".')


@dataclass(slots=True)
class PersonRow:
    row: int
    fields: dict[str, Any]
    # As typed, since their meaning depends on the directory. None where the row has no such cell.
    manager: str | None
    roles: str | None
    # A first or last name alone will do for someone new, but must not replace a whole name.
    half_name: bool
    # By key, for the person fields that the row has a cell for. A person is as typed.
    attributes: dict[str, Any] | None = None


@dataclass(slots=True)
class PeopleFile:
    table: Table
    field_columns: list[FieldColumn]
    people: dict[str, PersonRow] = field(default_factory=dict)
    # The rows in which a contact detail was there but of no use, by field.
    unusable: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    warnings: list[str] = field(default_factory=list)


def read_people(
    data: bytes,
    options: ImportOptions,
    problems: Problems,
    progress: Progress,
    declared: Fields = MappingProxyType({}),
    currency: str | None = None,
) -> PeopleFile:
    table = open_table(data, options, {**VOCABULARY, **vocabulary_of(declared)})
    table.dates = {column_name(key) for key, field in declared.items() if field.type == "DATE"}
    file = PeopleFile(table, list(field_columns(table, declared, currency)))
    unused = UnusedColumns(table, VOCABULARY)
    whole_names = bool(_WHOLE_NAME.search(plain(table.columns.get("name", ""))))
    parts = table.positions.keys() & {"first_name", "last_name"}
    for row, cells in table.records(problems, progress):
        person = cells.pop("id")
        if fault := id_fault(person):
            problems.add("Rows without a usable id", row.number, fault)
        elif person in file.people:
            first = file.people[person].row
            problems.add(
                "Duplicate ids",
                row.number,
                Phrase("%(name)r is also in row %(row)s", name=person, row=first),
            )
        else:
            manager, roles = cells.pop("manager_id", None), cells.pop("roles", None)
            name, whole = _name(cells, parts, whole_names)
            own = _attribute_cells(row, cells, file) or None
            fields = _fields(name, cells, row.number, file, problems)
            file.people[person] = PersonRow(row.number, fields, manager, roles, not whole, own)
            unused.look_at(row, fields.get("status"))
    if "status" not in options.columns:
        unused.refuse_if_any_is_a_status()
    if len(table.positions) == 1:
        raise missing_column("name", table.header)
    for column in file.field_columns:
        _read_column(column, file, problems)
    file.warnings += [*table.warnings(), *unused.warnings()]
    return file


def id_fault(cell: str) -> str | None:
    if is_blank(cell) or not any(map(str.isalnum, cell)):
        return Phrase("the id is blank, or only punctuation")
    if cell.lower().rstrip(":") in ("total", "totals", "grand total"):
        return Phrase("this looks like a totals row; remove it")
    if len(cell) > 200 or not cell.isprintable():
        return Phrase("the id is over 200 characters, or holds a control character")
    if _ROUNDED.fullmatch(cell):
        return Phrase("Excel has rounded the id to %(cell)s; format the column as text", cell=cell)
    return None


def _attribute_cells(row: Row, cells: dict[str, str], file: PeopleFile) -> dict[str, Any]:
    """Takes them out of `cells`. Half a number is a number too, so a cut cell is left out."""
    found = {}
    for column in file.field_columns:
        name = column_name(column.declared.key)
        if (text := cells.pop(name, None)) is not None and not file.table.ends_in(row.number, name):
            found[column.declared.key] = column.note(row, text)
    return found


def _read_column(column: FieldColumn, file: PeopleFile, problems: Problems) -> None:
    key = column.declared.key
    for person in file.people.values():
        if person.attributes and key in person.attributes:
            cell = person.attributes.pop(key)
            try:
                person.attributes[key] = column.value(cell)
            except ValueError as error:
                message = Phrase(
                    "%(cell)s: %(value)r %(problem)s",
                    cell=file.table.cell_name(column.position, person.row),
                    value=str(cell)[:60],
                    problem=str(error),
                )
                problems.add("Cells that cannot be read", person.row, message)


def _name(cells: dict[str, str], parts: set[str], whole_names: bool) -> tuple[str, bool]:
    """Takes the name out of `cells`, and says whether that is all of it."""
    name = _as_name(cells.pop("name", ""))
    if not parts:
        return name, True
    complete = parts <= cells.keys()
    first, last = _as_name(cells.pop("first_name", "")), _as_name(cells.pop("last_name", ""))
    if not name:
        return f"{first} {last}".strip(), complete and len(parts) == 2
    if whole_names or len(parts) != 1:
        return name, True
    if set(_WORD.findall((first + last).casefold())) <= set(_WORD.findall(name.casefold())):
        return name, complete
    return f"{first} {name} {last}".strip(), True


def _as_name(cell: str) -> str:
    """Null and None are real surnames, but a dash or N/A is nobody's."""
    return "" if is_blank(cell) and not cell.isalpha() else cell


def _fields(
    name: str, cells: dict[str, str], row: int, file: PeopleFile, problems: Problems
) -> dict[str, Any]:
    given: dict[str, Any] = {key: None if is_blank(cell) else cell for key, cell in cells.items()}
    if name:
        given["name"] = name
    if typed := given.pop("status", None):
        if status := status_in(typed):
            given["status"] = status
        else:
            message = Phrase(
                "%(word)r is not a status such as Active, On leave or Terminated. %(fix)s",
                word=typed[:60],
                fix=_NOT_THE_STATUS,
            )
            problems.add("Invalid status", row, message)
    if zone := given.get("timezone"):
        given["timezone"] = _zones().get(zone.lower(), zone)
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
            problem = Phrase("%(value)r: %(problem)s", value=shown, problem=fault["message"])
            problems.add(Phrase("Invalid %(column)s", column=key), row, problem)
        return {"name": name}


@cache
def _zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in available_timezones()}
