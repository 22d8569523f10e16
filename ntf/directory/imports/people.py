"""Importing people: all of a file or none of it."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.directory import queries, writes
from ntf.directory.imports.models import (
    ImportOptions,
    ImportReport,
    Problems,
    Progress,
    first_few,
    no_progress,
    preview,
)
from ntf.directory.imports.people_file import PeopleFile, read_people
from ntf.directory.imports.spellings import People, Spellings, bare_id
from ntf.directory.models import Person, in_order
from ntf.directory.rules import FIELDS, Change, describe_loop, find_loops, is_active_owner
from ntf.directory.tables import calendars, departments

_UNUSABLE = {
    "email": "no e-mail address, because the cell holds something else",
    "phone": "no phone number, because the cell lacks a country code such as +91",
}


async def import_people(
    tx: Tx, caller: Caller, data: bytes, options: ImportOptions, progress: Progress = no_progress
) -> ImportReport:
    """With `dry_run` it makes every check and the same report, and writes nothing."""
    caller.require(Permission.DIRECTORY_WRITE)
    problems = Problems()
    # In threads, since a large file is seconds of work and the process may be serving others.
    file = await asyncio.to_thread(read_people, data, options, problems, progress)
    await writes.begin_writing(tx, caller)
    before = await queries.load(tx)
    plan = _Plan(file, before, await _known_names(tx, before), problems)
    await asyncio.to_thread(plan.work_out, caller, options, tx.settings.fallback_approver_role)
    await writes.check(tx, caller, plan.changes)
    report = plan.report(options)
    if plan.changes and not options.dry_run:
        await writes.save(
            tx, caller, plan.changes, lambda n: progress("Saving", n, len(plan.changes))
        )
        counts = report.model_dump(include={"created", "updated", "deactivated"})
        await audit.record(tx, caller, "people.imported", "people", **counts)
    return report


class _Plan:
    """The directory as the file would leave it."""

    def __init__(
        self,
        file: PeopleFile,
        before: Mapping[str, Person],
        names: Mapping[str, Spellings],
        problems: Problems,
    ) -> None:
        self._file = file
        self._before = before
        self._after = dict(before)
        self._problems = problems
        self._names = names
        self._warnings: list[str] = []
        self._missing: list[str] = []
        self.changes: list[Change] = []

    def work_out(self, caller: Caller, options: ImportOptions, fallback_role: str) -> None:
        self._merge_rows()
        self._find_changed_ids()
        self._find_loops()
        self._problems.refuse_if_any()
        if options.deactivate_missing:
            self._deactivate_missing(caller)
        pairs = ((self._before.get(id), person) for id, person in self._after.items())
        self.changes = [Change.between(old, new) for old, new in pairs if old != new]
        self._warnings += [*self._about_the_file(), *self._uncovered(fallback_role)]

    def report(self, options: ImportOptions) -> ImportReport:
        created = len(self._after) - len(self._before)
        updated = len(self.changes) - created - len(self._missing)
        return ImportReport(
            dry_run=options.dry_run,
            created=created,
            updated=updated,
            unchanged=len(self._file.people) - created - updated,
            deactivated=len(self._missing),
            columns=self._file.table.columns,
            ignored_columns=self._file.table.ignored,
            warnings=self._warnings,
            preview=preview(((c.after.id, c.before, c.after) for c in self.changes), FIELDS),
        )

    def _merge_rows(self) -> None:
        everyone = People(self._before.keys() | self._file.people.keys())
        for person, row in self._file.people.items():
            fields = row.fields | self._settled(row.fields)
            if "roles" in fields:
                roles = (r.model_copy(update=self._settled(dict(r))) for r in fields["roles"])
                fields["roles"] = in_order(tuple(roles))
            if row.manager is not None:
                try:
                    fields["manager_id"] = everyone.find(row.manager)
                except KeyError:
                    message = f"the manager {row.manager!r} is not the id of anyone here"
                    self._problems.add("Unknown managers", row.row, message)
            self._after[person] = replace(self._before.get(person) or Person(person, ""), **fields)
            if not self._after[person].name:
                message = f"{person!r} is new; if the file has names, add --map name=HEADER"
                self._problems.add("Missing names", row.row, message)

    def _settled(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        return {key: self._names[key].settle(fields[key]) for key in self._names if key in fields}

    def _find_changed_ids(self) -> None:
        """Excel saves 007 as 7. That would add everyone again, and could deactivate the first."""
        listed, before = self._file.people, self._before
        unlisted = (person for person in before.values() if person.id not in listed)
        known = {(bare_id(p.id), p.name.casefold()): p.id for p in unlisted}
        for id, row in listed.items():
            if id in before or not known:
                continue
            if old := known.get((bare_id(id), self._after[id].name.casefold())):
                message = (
                    f"{id!r} has the name of {old!r}; write the id as {old!r}, in a column "
                    "formatted as text, or list both if they are two people"
                )
                self._problems.add("Ids that seem to have changed", row.row, message)

    def _find_loops(self) -> None:
        managers = {id: person.manager_id for id, person in self._after.items()}
        for loop in find_loops(managers, self._file.people):
            row = min(self._file.people[id].row for id in loop if id in self._file.people)
            self._problems.add("Reporting loops", row, describe_loop(loop))

    def _deactivate_missing(self, caller: Caller) -> None:
        listed = self._file.people
        # The first admin is often not in the HR system, and must not lock the tenant by importing.
        has_owner = any(is_active_owner(self._after[id]) for id in listed)
        for id, person in self._before.items():
            if id in listed or person.status == "INACTIVE":
                continue
            if id == caller.person or (is_active_owner(person) and not has_owner):
                reason = (
                    "you are importing it" if id == caller.person else "the file has no other owner"
                )
                self._warnings.append(f"{id!r} is not in the file but stays active: {reason}.")
            else:
                self._after[id] = replace(person, status="INACTIVE")
                self._missing.append(id)

    def _about_the_file(self) -> Iterator[str]:
        for key, rows in self._file.unusable.items():
            named = first_few([str(row) for row in rows])
            yield f"{len(rows):,} of the rows gave {_UNUSABLE[key]} (rows {named})."
        if respelled := self._names["location"].respelled | self._names["department"].respelled:
            pairs = [f"{typed!r} as {known!r}" for typed, known in respelled.items()]
            yield f"Names typed in more than one way were read as one: {first_few(pairs)}."
        columns = self._file.table.positions
        if "manager_id" not in columns and len(self._after) > len(self._before):
            yield "New people have no manager. If a column names one, add --map manager_id=HEADER."
        back = [id for id in self._file.people if self._after[id].status == "INACTIVE"]
        if back and "status" not in columns:
            yield f"Listed but still inactive, since there is no status column: {first_few(back)}."

    def _uncovered(self, role: str) -> Iterator[str]:
        active = [person for person in self._after.values() if person.active]
        held = {(r.location, r.department) for p in active for r in p.roles if r.role == role}
        if (None, None) in held:
            return
        covered = {location for location, _ in held if location}
        bare = Counter(person.location for person in active if person.location not in covered)
        if bare:
            places = [f"{place or 'no location'} ({n:,})" for place, n in bare.most_common()]
            yield (
                f"No fallback approver for the people at: {first_few(places)}. Grant someone the "
                f"role {role}, or their requests block when a step finds nobody."
            )


async def _known_names(tx: Tx, people: Mapping[str, Person]) -> dict[str, Spellings]:
    """By field. A calendar or a department may be set up before anyone is in it."""
    locations: set[str | None] = set(await tx.scalars(sa.select(calendars.c.location)))
    keys: set[str | None] = set(await tx.scalars(sa.select(departments.c.key)))
    for person in people.values():
        locations.update([person.location], (role.location for role in person.roles))
        keys.update([person.department], (role.department for role in person.roles))
    return {"location": Spellings(locations), "department": Spellings(keys)}
