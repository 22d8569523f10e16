"""Finds a file's header row, and works out which column is which field."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from ntf.directory.imports.models import MAX_ROWS, TOO_MANY_ROWS, ImportOptions, Problems, Progress
from ntf.directory.imports.sheets import Sheet, open_sheets, tidy
from ntf.errors import Invalid, TooLarge
from ntf.values import suggest

# For each field, its headers in order of preference. Two columns of one rank are ambiguous.
Vocabulary = Mapping[str, Sequence[frozenset[str]]]

_HEADER_WITHIN = 50
_NOTHING = frozenset(
    {"", "-", "--", "\u2013", "\u2014", "n/a", "#n/a", "none", "null", "nil", "\\n"}
)


def headers(stems: str, endings: str = "") -> frozenset[str]:
    """Every stem with every ending. Both are comma-separated, and an ending may be empty."""
    return frozenset(_plain(s + e) for s in stems.split(",") for e in endings.split(","))


def is_blank(cell: str) -> bool:
    return cell.lower() in _NOTHING


def _plain(header: str) -> str:
    return re.sub(r"[\W_]+", "", tidy(header).casefold().replace("#", "no"))


@dataclass(frozen=True, slots=True)
class Table:
    sheet: Sheet
    header_row: int
    header: list[str]
    positions: dict[str, int]

    @property
    def columns(self) -> dict[str, str]:
        return {field: self.header[position] for field, position in self.positions.items()}

    @property
    def ignored(self) -> list[str]:
        used = set(self.positions.values())
        return [name for position, name in enumerate(self.header) if name and position not in used]

    def records(
        self, problems: Problems, progress: Progress
    ) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's number and its cells by field."""
        # Gone through once beforehand, a file past the limit costs no memory before it is refused.
        if self.sheet.name is None and (self.sheet.length or 0) > MAX_ROWS:
            for _ in self._rows():
                pass
        width, repeated_header, count, empty = len(self.header), self.columns, 0, True
        for count, (row, cells) in enumerate(self._rows(), 1):
            if count % 1000 == 0:
                progress("Reading", row, self.sheet.length)
            if self.sheet.name is None and any(map(str.strip, cells[width:])):
                message = f"{len(cells)} cells under {width} headers; is a separator unquoted?"
                problems.add("Rows with too many cells", row, message)
                continue
            cells += [""] * (width - len(cells))
            record = {field: tidy(cells[position]) for field, position in self.positions.items()}
            # Reports repeat their header on every page.
            if any(record.values()) and record != repeated_header:
                empty = False
                yield row, record
        if empty:
            problems.refuse_if_any()
            raise Invalid("The file has a header and no rows.")
        progress("Reading", count, count)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        rows = (row for row in self.sheet.rows() if row[0] > self.header_row)
        yield from islice(rows, MAX_ROWS)
        if next(rows, None):
            raise TooLarge(TOO_MANY_ROWS)


def open_table(data: bytes, options: ImportOptions, vocabulary: Vocabulary) -> Table:
    """The first field of `vocabulary` identifies a row, so a file must have it."""
    for field in options.columns:
        if field not in vocabulary:
            hint = suggest(field, vocabulary) or f"; choose from {', '.join(vocabulary)}"
            raise Invalid(f"--map: there is no field {field!r}{hint}")
    mapped = {field: [frozenset({_plain(name)})] for field, name in options.columns.items()}
    known = {
        name for ranks in [*vocabulary.values(), *mapped.values()] for name in set().union(*ranks)
    }
    sheet, row, header = _find_header(open_sheets(data, options), known - {""})
    positions = _positions(header, vocabulary, options.columns)
    key = next(iter(vocabulary))
    if key not in positions:
        raise missing_column(key, header)
    return Table(sheet, row, header, positions)


def missing_column(field: str, header: list[str]) -> Invalid:
    return Invalid(
        f"No column was recognised as the {field}. Name it with --map {field}=HEADER. "
        f"The headers are: {_listed(header)}.",
        code="missing_column",
        field=field,
        headers=header,
    )


def _find_header(sheets: list[Sheet], known: set[str]) -> tuple[Sheet, int, list[str]]:
    """The row with the most known headers, which settles the separator and the sheet as well."""
    candidates = []
    for sheet in sheets:
        top = []
        # Under the wrong separator, good quoting looks broken.
        with suppress(*([Invalid] if sheet.name is None else [])):
            for row, cells in islice(sheet.rows(), _HEADER_WITHIN):
                header = [tidy(cell[:200]) for cell in cells]
                top.append((len(known.intersection(map(_plain, header))), sheet, row, header))
        if top:
            candidates.append(max(top, key=lambda found: (found[0], sum(map(bool, found[3])))))
    if not candidates:
        raise Invalid("The file is empty, or its first row is not valid CSV.")
    best, sheet, row, header = max(candidates, key=lambda found: (found[0], len(found[3])))
    # A second sheet that is nearly as good may be the leavers, or another office.
    rivals = [s.name for score, s, _, _ in candidates if s.name and score >= max(2, best - 1)]
    if len(rivals) > 1:
        raise Invalid(
            f"Several sheets could be the one: {_listed(rivals)}. Choose with --sheet NAME.",
            code="ambiguous_sheet",
            sheets=rivals,
        )
    return sheet, row, header


def _positions(
    header: list[str], vocabulary: Vocabulary, mapped: Mapping[str, str]
) -> dict[str, int]:
    plain = [_plain(name) for name in header]
    choices: dict[str, list[int]] = {}
    for field, name in mapped.items():
        if name:
            exact = [at for at, found in enumerate(header) if found == tidy(name)]
            choices[field] = exact or [
                at for at, found in enumerate(plain) if found == _plain(name)
            ]
            if not choices[field]:
                raise Invalid(f"--map: there is no column {name!r}, only: {_listed(header)}.")
    taken = {at for found in choices.values() for at in found}
    for field, ranks in vocabulary.items():
        if field not in mapped:
            ranked = (
                [at for at, n in enumerate(plain) if n in r and at not in taken] for r in ranks
            )
            choices[field] = next(filter(None, ranked), [])
    for field, found in choices.items():
        if len(found) > 1:
            names = [header[at] for at in found]
            fix = f'Choose one, as in --map {field}="{names[0]}".'
            raise Invalid(
                f"The columns {_listed(names)} could each be the {field}. "
                + (fix if len(set(names)) > 1 else "Rename or remove all but one."),
                code="ambiguous_column",
                field=field,
                headers=names,
            )
    return {field: choices[field][0] for field in vocabulary if choices.get(field)}


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:60]) for name in names[:40] if name)
