"""Finds a file's header row, and works out which column is which field."""

import dataclasses
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice, pairwise

from openpyxl.utils import get_column_letter

from ntf.directory.imports.cells import ERROR, HOLDS_DATE, Row, Sheet, holds_error, tidy
from ntf.directory.imports.models import (
    MAX_ROWS,
    TOO_MANY_ROWS,
    ImportOptions,
    Problems,
    Progress,
    first_few,
    shown,
)
from ntf.directory.imports.sheets import open_sheets
from ntf.errors import Invalid, TooLarge
from ntf.phrases import Phrase
from ntf.values import suggest

# For each field, its headers in order of preference. Two columns of one rank are ambiguous.
Vocabulary = Mapping[str, Sequence[frozenset[str]]]

_HEADER_WITHIN = 50
# Fields whose cell lists several values, perhaps one on each line.
_LISTS = ("roles",)


def headers(stems: str, endings: str = "") -> frozenset[str]:
    """Every stem with every ending. Both are comma-separated, and an ending may be empty."""
    return frozenset(plain(s + e) for s in stems.split(",") for e in endings.split(","))


def plain(header: str) -> str:
    return re.sub(r"[\W_]+", "", tidy(header).casefold().replace("#", "no"))


def title(header: Sequence[str], position: int) -> str:
    """A column with no header goes by its letter."""
    return header[position] or get_column_letter(position + 1)


@dataclasses.dataclass(slots=True)
class Table:
    sheet: Sheet
    header_row: int
    header: list[str]
    positions: dict[str, int]
    dates: Collection[str] = ()  # The fields that take a workbook's dates.
    _short_rows: list[int] = dataclasses.field(default_factory=list)
    # The row, field and text at which the file seems to have been cut off.
    _cut: tuple[int, str, str] | None = None

    @property
    def columns(self) -> dict[str, str]:
        return {field: self.header[position] for field, position in self.positions.items()}

    @property
    def ignored(self) -> list[str]:
        used = set(self.positions.values())
        return [name for position, name in enumerate(self.header) if name and position not in used]

    def records(
        self, problems: Problems, progress: Progress
    ) -> Iterator[tuple[Row, dict[str, str]]]:
        """Each row, and its cells by field. A cell that is absent or unreadable is left out."""
        # Gone through once beforehand, a file past the limit costs no memory before it is refused.
        if self.sheet.name is None and (self.sheet.length or 0) > MAX_ROWS:
            for _ in self._rows():
                pass
        width, repeated_header, count, empty = len(self.header), self.columns, 0, True
        key = next(iter(self.positions))
        rows = self._rows() if self.sheet.name is None else self._with_empty_cells(self._rows())
        for count, row in enumerate(rows, 1):
            if count % 1000 == 0:
                progress("Reading", row.number, self.sheet.length)
            if self.sheet.name is None and any(map(str.strip, row.cells[width:])):
                message = Phrase(
                    "%(count)s cells under %(width)s headers; is a separator unquoted?",
                    count=len(row.cells),
                    width=width,
                )
                problems.add("Rows with too many cells", row.number, message)
                continue
            record = self._record(row)
            # Reports repeat their header on every page.
            if not self._says_anything(row, record) or record == repeated_header:
                continue
            empty = False
            record.setdefault(key, "")
            if len(row.cells) < width:
                self._note_short(row, record)
            if row.unreadable or any(map(ERROR.fullmatch, record.values())):
                self._drop_unreadable(row, record, problems)
            if key in record:
                yield row, record
        if empty:
            problems.refuse_if_any()
            raise Invalid("The file has a header and no rows.")
        progress("Reading", count, count)

    def cell_name(self, position: int, row: int) -> str:
        return f"{get_column_letter(position + 1)}{row} ({self.header[position]})"

    def ends_in(self, row: int, field: str) -> bool:
        """Whether the file seems to have been cut off in that cell."""
        return self._cut is not None and self._cut[:2] == (row, field)

    def cut_field(self, row: int, stored: object) -> str | None:
        """The field whose cell ends the file with only the beginning of what is stored."""
        if self._cut is None or self._cut[0] != row:
            return None
        _, field, text = self._cut
        field = "name" if field.endswith("_name") else field
        value = (shown(getattr(stored, field, None)) or "").casefold()
        begins = f" {text.casefold()}" in f" {value}" or not text
        return field if value and begins else None

    def warnings(self) -> Iterator[str]:
        if self._short_rows:
            rows = first_few([str(row) for row in self._short_rows])
            yield Phrase(
                "Some rows end early, and what they lack stays as it was (rows %(rows)s).",
                rows=rows,
            )
        if self._cut:
            yield Phrase(
                "The file ends in the middle of row %(row)s. Was it cut short?", row=self._cut[0]
            )

    def _with_empty_cells(self, rows: Iterator[Row]) -> Iterator[Row]:
        """A workbook does not save its empty cells, so a row that ends early has them.

        But a last row that lacks several fields which every other row has may be unfinished.
        """
        shortest = None
        for row, following in pairwise(chain(rows, [None])):
            assert row
            length = len(row.cells)
            lacking = (length <= at < (shortest or 0) for at in self.positions.values())
            if following or sum(lacking) < 2:
                row.cells.extend([""] * (len(self.header) - length))
            shortest = min(length, shortest or length)
            yield row

    def _record(self, row: Row) -> dict[str, str]:
        cells = row.cells
        return {
            field: tidy(cells[at].replace("\n", ";") if field in _LISTS else cells[at])
            for field, at in self.positions.items()
            if at < len(cells)
        }

    def _says_anything(self, row: Row, record: Mapping[str, str]) -> bool:
        """Not so a heading merged across the table, or the lower half of a merged row."""
        if not row.merged and not row.unreadable:
            return any(record.values())
        return any(
            at not in row.merged and (record.get(field) or at in row.unreadable)
            for field, at in self.positions.items()
        )

    def _note_short(self, row: Row, record: Mapping[str, str]) -> None:
        if len(record) < len(self.positions):
            self._short_rows.append(row.number)
        if row.unfinished:
            last = (field for field, at in self.positions.items() if at == len(row.cells) - 1)
            cut = next(last, "")
            self._cut = row.number, cut, record.get(cut, "")

    def _drop_unreadable(self, row: Row, record: dict[str, str], problems: Problems) -> None:
        for name, at in self.positions.items():
            error = ERROR.fullmatch(record.get(name, ""))
            fault = row.unreadable.get(at) or (error and holds_error(error[0]))
            if fault and not (fault == HOLDS_DATE and name in self.dates):
                cell = self.cell_name(at, row.number)
                problems.add(
                    "Cells that cannot be read",
                    row.number,
                    Phrase("%(cell)s %(problem)s", cell=cell, problem=fault),
                )
                del record[name]

    def _rows(self) -> Iterator[Row]:
        rows = (row for row in self.sheet.rows() if row.number > self.header_row)
        yield from islice(rows, MAX_ROWS)
        if next(rows, None):
            raise TooLarge(TOO_MANY_ROWS)


def open_table(data: bytes, options: ImportOptions, vocabulary: Vocabulary) -> Table:
    """The first field of `vocabulary` identifies a row, so a file must have it."""
    for field in options.columns:
        if field not in vocabulary:
            hint = suggest(field, vocabulary) or "; choose from " + ", ".join(vocabulary)
            english = f"--map: there is no field {field!r}{hint}"
            raise Invalid(Phrase("There is no field %(name)r.", name=field).in_api(english))
    mapped = {field: [frozenset({plain(name)})] for field, name in options.columns.items()}
    known = {
        name for ranks in [*vocabulary.values(), *mapped.values()] for name in set().union(*ranks)
    }
    sheet, row, header = _find_header(open_sheets(data, options), known - {""})
    for at, fault in row.unreadable.items():
        if not header[at] and at not in row.merged:
            cell = f"{get_column_letter(at + 1)}{row.number}"
            raise Invalid(Phrase("The header %(cell)s %(problem)s.", cell=cell, problem=fault))
    positions = _positions(header, vocabulary, options.columns)
    key = next(iter(vocabulary))
    if key not in positions:
        raise missing_column(key, header)
    return Table(sheet, row.number, header, positions)


def missing_column(field: str, header: list[str]) -> Invalid:
    message = Phrase(
        "No column was recognised as %(column)r. Give its heading under Columns and options. "
        "The headings are: %(names)s.",
        column=field,
        names=_listed(header),
    )
    english = (
        f"No column was recognised as the {field}. Name it with --map {field}=HEADER. "
        f"The headers are: {_listed(header)}."
    )
    return Invalid(
        message.in_api(english),
        code="missing_column",
        field=field,
        headers=header,
    )


def _find_header(sheets: list[Sheet], known: set[str]) -> tuple[Sheet, Row, list[str]]:
    """The row with the most known headers, which settles the separator and the sheet as well."""
    candidates = []
    for sheet in sheets:
        top = []
        # Under the wrong separator, good quoting looks broken.
        with suppress(*([Invalid] if sheet.name is None else [])):
            for row in islice(sheet.rows(), _HEADER_WITHIN):
                header = [tidy(cell[:200]) for cell in row.cells]
                top.append((len(known.intersection(map(plain, header))), sheet, row, header))
        if top:
            candidates.append(max(top, key=lambda found: (found[0], sum(map(bool, found[3])))))
    if not candidates:
        raise Invalid("The file is empty, or its first row is not valid CSV.")
    best, sheet, row, header = max(candidates, key=lambda found: (found[0], len(found[3])))
    # A second sheet that is nearly as good may be the leavers, or another office.
    rivals = [s.name for score, s, _, _ in candidates if s.name and score >= max(2, best - 1)]
    if len(rivals) > 1:
        message = Phrase(
            "Several sheets could be the one: %(names)s. Name it under Columns and options.",
            names=_listed(rivals),
        )
        english = f"Several sheets could be the one: {_listed(rivals)}. Choose with --sheet NAME."
        raise Invalid(message.in_api(english), code="ambiguous_sheet", sheets=rivals)
    return sheet, row, header


def _positions(
    header: list[str], vocabulary: Vocabulary, mapped: Mapping[str, str]
) -> dict[str, int]:
    plains = [plain(name) for name in header]
    choices: dict[str, list[int]] = {}
    for field, name in mapped.items():
        if name:
            exact = [at for at in range(len(header)) if title(header, at) == tidy(name)]
            choices[field] = exact or [
                at for at, found in enumerate(plains) if found == plain(name)
            ]
            if not choices[field]:
                names = _listed(header)
                message = Phrase(
                    "There is no column %(name)r, only: %(names)s.", name=name, names=names
                )
                raise Invalid(message.in_api(f"--map: there is no column {name!r}, only: {names}."))
    taken = {at for found in choices.values() for at in found}
    for field, ranks in vocabulary.items():
        if field not in mapped:
            ranked = (
                [at for at, n in enumerate(plains) if n in r and at not in taken] for r in ranks
            )
            choices[field] = next(filter(None, ranked), [])
    for field, found in choices.items():
        if len(found) > 1:
            raise _ambiguous_column(field, [header[at] for at in found])
    return {field: choices[field][0] for field in vocabulary if choices.get(field)}


def _ambiguous_column(field: str, names: list[str]) -> Invalid:
    fix = Phrase("Rename or remove all but one.")
    if len(set(names)) > 1:
        fix = Phrase("Choose one under Columns and options.")
        fix = fix.in_api(f'Choose one, as in --map {field}="{names[0]}".')
    message = Phrase(
        "The columns %(names)s could each be the %(column)s. %(fix)s",
        names=_listed(names),
        column=field,
        fix=fix,
    )
    return Invalid(message, code="ambiguous_column", field=field, headers=names)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:60]) for name in names[:40] if name)
