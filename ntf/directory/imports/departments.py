"""Importing departments and their heads: all of a file or none of it."""

import asyncio
from collections.abc import Mapping

import sqlalchemy as sa

from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.db.bulk import upsert_all
from ntf.directory import queries, writes
from ntf.directory.changes import announce_part
from ntf.directory.imports.cells import is_blank
from ntf.directory.imports.models import (
    ImportOptions,
    ImportReport,
    Problems,
    Progress,
    first_few,
    no_progress,
    preview,
)
from ntf.directory.imports.people_file import id_fault
from ntf.directory.imports.references import NobodyFound, People, SeveralFound
from ntf.directory.imports.table import Table, headers, open_table
from ntf.directory.spelling.known import known_names
from ntf.directory.spelling.spellings import Spellings
from ntf.directory.tables import departments
from ntf.directory.units import Department, DepartmentChange
from ntf.errors import Invalid
from ntf.phrases import Phrase

_HEAD = "head,department head,dept head,head of department,hod,manager,department manager"

_VOCABULARY = {
    # A file with no codes knows its departments by name, as its people file will.
    "key": [
        headers("department,dept", "id,no,num,number,code,key") | headers("id,code,key"),
        headers("department,dept"),
        headers("department name,dept name,name"),
    ],
    "name": [headers("department name,dept name,name"), headers("department,dept")],
    "head_id": [
        headers(_HEAD, ",id,no,number,code,employee id"),
        headers(_HEAD, "email,email address,email id"),
        headers(_HEAD, "name"),
    ],
}


async def import_departments(
    tx: Tx, caller: Caller, data: bytes, options: ImportOptions, progress: Progress = no_progress
) -> ImportReport:
    caller.require(Permission.DIRECTORY_WRITE)
    table = await asyncio.to_thread(open_table, data, options, _VOCABULARY)
    await writes.begin_writing(tx, caller)
    before = {row.key: Department(**row._mapping) for row in await tx.all(sa.select(departments))}
    keys, heads = (await known_names(tx)).departments, People(await queries.load(tx))
    listed = await asyncio.to_thread(_read, table, before, keys, heads, progress)

    changed = [after for key, after in listed.items() if after != before.get(key)]
    changed.sort(key=lambda after: after.key not in before)
    created = len(listed.keys() - before.keys())
    known = before | listed
    headless = sorted(key for key in keys.staffed if key not in known or not known[key].head_id)
    warning = Phrase(
        "Departments that have people and no head: %(names)s.", names=first_few(headless)
    )
    report = ImportReport(
        dry_run=options.dry_run,
        created=created,
        updated=len(changed) - created,
        unchanged=len(listed) - len(changed),
        columns=table.columns,
        ignored_columns=table.ignored,
        warnings=[*table.warnings(), *([warning] if headless else [])],
        preview=preview(((d.key, before.get(d.key), d) for d in changed), ("name", "head_id")),
    )
    if changed and not options.dry_run:
        await upsert_all(tx, departments, changed)
        counts = report.model_dump(include={"created", "updated"})
        await audit.record(tx, caller, "departments.imported", "departments", **counts)
        await announce_part(tx, "departments")
    return report


def _read(
    table: Table,
    before: Mapping[str, Department],
    keys: Spellings,
    heads: People,
    progress: Progress,
) -> dict[str, Department]:
    problems = Problems()
    listed: dict[str, Department] = {}
    rows: dict[str, int] = {}
    for (row, *_), cells in table.records(problems, progress):
        key = keys.settle(cells["key"])
        cells.pop(table.cut_field(row, before.get(key)) or "", None)
        if fault := id_fault(key):
            problems.add("Rows without a usable id", row, fault)
        elif rows.setdefault(key, row) != row:
            problems.add(
                "Duplicate ids",
                row,
                Phrase("%(name)r is also in row %(row)s", name=key, row=rows[key]),
            )
        else:
            try:
                given = _change(cells, heads).given()
            except NobodyFound as error:
                problems.add(
                    "Unknown heads",
                    row,
                    Phrase("%(problem)s; import people first", problem=str(error)),
                )
            except SeveralFound as error:
                problems.add("Unclear heads", row, str(error))
            except Invalid as error:
                problems.add("Invalid names", row, error.message)
            else:
                listed[key] = (before.get(key) or Department(key=key)).model_copy(update=given)
    problems.refuse_if_any()
    return listed


def _change(cells: Mapping[str, str], heads: People) -> DepartmentChange:
    given: dict[str, str | None] = {}
    if not is_blank(cells.get("name", "")):
        given["name"] = cells["name"]
    if "head_id" in cells:
        given["head_id"] = heads.find(cells["head_id"])
    return DepartmentChange.parse(given)
