"""What a people file would change, and what is wrong with it. Pure."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from ntf.access.permissions import Caller
from ntf.directory.fields.attributes import merged
from ntf.directory.imports.cells import is_blank
from ntf.directory.imports.field_columns import column_name
from ntf.directory.imports.models import (
    ImportOptions,
    ImportReport,
    Problems,
    first_few,
    preview,
)
from ntf.directory.imports.people_file import PeopleFile, PersonRow
from ntf.directory.imports.references import NobodyFound, People, SeveralFound, bare_id
from ntf.directory.imports.roles import Unclear, read_roles
from ntf.directory.models import Person
from ntf.directory.rules import (
    FIELDS,
    Change,
    describe_loop,
    find_loops,
    is_active_owner,
    sparing_roles,
)
from ntf.directory.spelling.spellings import KnownNames, Unknown
from ntf.errors import Invalid
from ntf.phrases import Phrase

# Looking for a likely spelling compares a name with all the others, so only the first get one.
_UNKNOWN_SHOWN = 10
_UNUSABLE = {
    "email": Phrase("no e-mail address, because the cell holds something else"),
    "phone": Phrase("no phone number, because the cell lacks a country code such as +91"),
}
_NAME_THE_NAMES = Phrase(
    ". If a column has names, give its heading under Columns and options."
).in_api(". If a column has names, add --map name=HEADER.")
_NO_MANAGERS = Phrase(
    "New people have no manager. If a column names one, give its heading under Columns and options."
).in_api("New people have no manager. If a column names one, add --map manager_id=HEADER.")


class Plan:
    """The directory as the file would leave it."""

    def __init__(
        self,
        file: PeopleFile,
        before: Mapping[str, Person],
        known: KnownNames,
        problems: Problems,
    ) -> None:
        self._file = file
        self._before = before
        self._after = dict(before)
        self._problems = problems
        self._known = known
        self._warnings: list[str] = []
        self._half_named: list[str] = []
        self.changes: list[Change] = []

    def work_out(self, caller: Caller, options: ImportOptions, fallback_role: str) -> None:
        old_places = {field: list(names) for field, names in self._known.places.items()}
        for id, row in self._file.people.items():
            self._merge(id, row)
        # Only now are everyone's names, addresses and places known.
        everyone = People(self._after)
        for id, row in self._file.people.items():
            self._set_manager(id, row, everyone)
            self._set_roles(id, row, caller)
            self._set_attributes(id, row, everyone)
        self._find_changed_ids()
        self._find_loops()
        if options.deactivate_missing:
            self._deactivate_missing(caller)
        self._find_shared_addresses()
        self._problems.refuse_if_any()
        pairs = ((self._before.get(id), person) for id, person in self._after.items())
        self.changes = [Change.between(old, new) for old, new in pairs if old != new]
        self.changes.sort(key=lambda change: not change.deactivates)
        self._warnings += self._about_the_file()
        self._warnings += map(str, self._unknown(old_places))
        self._warnings += self._uncovered(fallback_role)

    def report(self, options: ImportOptions) -> ImportReport:
        created = len(self._after) - len(self._before)
        deactivated = sum(change.deactivates for change in self.changes)
        listed = self._file.people
        shown = [field for field in FIELDS if field != "attributes"]
        shown += [column_name(column.declared.key) for column in self._file.field_columns]
        return ImportReport(
            dry_run=options.dry_run,
            created=created,
            updated=len(self.changes) - created - deactivated,
            unchanged=len(listed) - sum(change.after.id in listed for change in self.changes),
            deactivated=deactivated,
            columns=self._file.table.columns,
            ignored_columns=self._file.table.ignored,
            warnings=self._warnings,
            preview=preview(((c.after.id, c.before, c.after) for c in self.changes), shown),
        )

    def _merge(self, id: str, row: PersonRow) -> None:
        before, fields = self._before.get(id), row.fields
        if cut := self._file.table.cut_field(row.row, before):
            fields.pop(cut, None)
            row.manager = None if cut == "manager_id" else row.manager
            row.roles = None if cut == "roles" else row.roles
        if before and row.half_name and fields.pop("name", "") not in before.name:
            self._half_named.append(id)
        for field, names in self._known.places.items():
            if fields.get(field):
                fields[field] = names.staff(fields[field])
        if row.manager in self._file.people:  # As most are, which spares making the record twice.
            fields["manager_id"], row.manager = row.manager, None
        self._after[id] = replace(before or Person(id, ""), **fields)
        if not self._after[id].name:
            has_names = any(field.endswith("name") for field in self._file.table.positions)
            hint = "" if has_names else _NAME_THE_NAMES
            self._problems.add(
                "Missing names",
                row.row,
                Phrase("%(name)r is new, so needs a name%(hint)s", name=id, hint=hint),
            )

    def _set_manager(self, id: str, row: PersonRow, everyone: People) -> None:
        if row.manager is None:
            return
        try:
            manager = everyone.find(row.manager)
        except NobodyFound as error:
            self._problems.add("Unknown managers", row.row, str(error))
        except SeveralFound as error:
            self._problems.add("Unclear managers", row.row, str(error))
        else:
            if manager != self._after[id].manager_id:
                self._after[id] = replace(self._after[id], manager_id=manager)

    def _set_roles(self, id: str, row: PersonRow, caller: Caller) -> None:
        if row.roles is None:
            return
        try:
            roles = () if is_blank(row.roles) else read_roles(row.roles, self._known)
        except (Unclear, Invalid) as error:
            self._problems.add(
                "Invalid roles",
                row.row,
                Phrase("%(value)r: %(problem)s", value=row.roles[:60], problem=str(error)),
            )
        else:
            if roles != self._after[id].roles:
                after = replace(self._after[id], roles=roles)
                self._after[id] = sparing_roles(caller, self._before.get(id), after)

    def _set_attributes(self, id: str, row: PersonRow, everyone: People) -> None:
        if not (values := row.attributes):
            return
        for column in self._file.field_columns:
            if column.declared.type == "PERSON" and (key := column.declared.key) in values:
                try:
                    values[key] = everyone.find(values.pop(key))
                except (NobodyFound, SeveralFound) as error:
                    cell = self._file.table.cell_name(column.position, row.row)
                    message = Phrase("%(cell)s: %(problem)s", cell=cell, problem=str(error))
                    self._problems.add("Cells that cannot be read", row.row, message)
        person = self._after[id]
        if (attributes := merged(person.attributes, values)) != person.attributes:
            self._after[id] = replace(person, attributes=attributes)

    def _find_shared_addresses(self) -> None:
        """People may share a mailbox, but whoever reads it can decide and sign in as each."""
        holders: dict[str, str] = {}
        given, shared = [], []
        for id, person in self._after.items():
            if person.email and person.status != "INACTIVE":
                address, before = person.email.lower(), self._before.get(id)
                if before and (before.email or "").lower() == address:
                    holders[address] = id
                else:
                    given.append((id, address))
        for id, address in given:
            if (holder := holders.setdefault(address, id)) == id:
                continue
            if holder in self._file.people and "email" in self._file.people[holder].fields:
                shared.append(
                    Phrase(
                        "%(address)s (%(one)s and %(other)s)", address=address, one=holder, other=id
                    )
                )
            else:
                message = Phrase(
                    "%(address)s is the address of %(other)r; list both if they share it",
                    address=address,
                    other=holder,
                )
                self._problems.add("E-mail addresses in use", self._file.people[id].row, message)
        if shared:
            self._warnings.append(
                Phrase(
                    "Whoever shares an e-mail address can sign in as the other: %(names)s.",
                    names=first_few(shared),
                )
            )

    def _find_changed_ids(self) -> None:
        """Excel saves 007 as 7. That would add everyone again, and could deactivate the first."""
        listed, before = self._file.people, self._before
        unlisted = (person for person in before.values() if person.id not in listed)
        known = {(bare_id(p.id), p.name.casefold()): p.id for p in unlisted}
        for id, row in listed.items():
            if id in before or not known:
                continue
            if old := known.get((bare_id(id), self._after[id].name.casefold())):
                message = Phrase(
                    "%(name)r has the name of %(other)r; write the id as %(other)r, in a column "
                    "formatted as text, or list both if they are two people",
                    name=id,
                    other=old,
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
                    Phrase("you are importing it")
                    if id == caller.person
                    else Phrase("the file has no other owner")
                )
                self._warnings.append(
                    Phrase(
                        "%(name)r is not in the file but stays active: %(problem)s.",
                        name=id,
                        problem=reason,
                    )
                )
            else:
                self._after[id] = replace(person, status="INACTIVE")

    def _about_the_file(self) -> Iterator[str]:
        yield from self._file.warnings
        if self._half_named:
            named = first_few(self._half_named)
            yield Phrase(
                "Names that stay as they were, since the row has only a part of one: %(named)s.",
                named=named,
            )
        for key, rows in self._file.unusable.items():
            named = first_few([str(row) for row in rows])
            yield Phrase(
                "%(count)s of the rows gave %(key)s (rows %(named)s).",
                count=f"{len(rows):,}",
                key=_UNUSABLE[key],
                named=named,
            )
        if respelled := self._known.locations.respelled | self._known.departments.respelled:
            pairs = [
                Phrase("%(typed)r as %(known)r", typed=typed, known=known)
                for typed, known in respelled.items()
            ]
            yield Phrase(
                "Names typed in more than one way were read as one: %(names)s.",
                names=first_few(pairs),
            )
        columns = self._file.table.positions
        if "manager_id" not in columns and len(self._after) > len(self._before):
            yield _NO_MANAGERS
        back = [id for id in self._file.people if self._after[id].status == "INACTIVE"]
        if back and "status" not in columns:
            yield Phrase(
                "Listed but still inactive, since there is no status column: %(names)s.",
                names=first_few(back),
            )

    def _unknown(self, old_places: Mapping[str, list[str]]) -> Iterator[Unknown]:
        granted = (role for c in self.changes if "roles" in c.fields for role in c.after.roles)
        yield from islice(self._known.unknown_in(granted), _UNKNOWN_SHOWN)
        # A file often brings new places, so only those that look like a slip are named.
        for field, old in old_places.items():
            new = sorted(self._known.places[field].staffed.keys() - old)
            wordy = (name for name in new if not any(map(str.isdigit, name)))
            found = (Unknown.among(field, name, old) for name in islice(wordy, _UNKNOWN_SHOWN))
            yield from (unknown for unknown in found if unknown.nearest)

    def _uncovered(self, role: str) -> Iterator[str]:
        active = [person for person in self._after.values() if person.active]
        held = {(r.location, r.department) for p in active for r in p.roles if r.role == role}
        if (None, None) in held:
            return
        covered = {location for location, _ in held if location}
        bare = Counter(person.location for person in active if person.location not in covered)
        if bare:
            places = [
                Phrase(
                    "%(place)s (%(count)s)", place=place or Phrase("no location"), count=f"{n:,}"
                )
                for place, n in bare.most_common()
            ]
            yield (
                Phrase(
                    "No fallback approver for the people at: %(names)s. Grant someone the role "
                    "%(role)s, or their requests block when a step finds nobody.",
                    names=first_few(places),
                    role=role,
                )
            )
