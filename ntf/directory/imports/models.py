"""What an import is given, and what it answers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

from pydantic import BaseModel, Field

from ntf.directory.rules import Change
from ntf.errors import Invalid
from ntf.phrases import Phrase, Phrased, joined
from ntf.values import Model, Text

MAX_BYTES = 50 * 1024 * 1024
MAX_ROWS = 500_000
TOO_MANY_ROWS = Phrase("The file is over the limit of %(most)s rows.", most=f"{MAX_ROWS:,}")
_PREVIEWED = 50
_NAMED = 5

# Told a stage's name, how much of it is done and, when that is known, how much there is.
Progress = Callable[[str, int, int | None], None]


def no_progress(stage: str, done: int, total: int | None) -> None:
    """For callers with nothing to draw on."""


class ImportOptions(Model):
    # Field to header, for those that are not recognised. An empty header leaves the field out.
    columns: dict[Text, Text] = Field(default_factory=dict)
    sheet: Text | None = None
    encoding: Text = "utf-8-sig"
    dry_run: bool = False
    deactivate_missing: bool = False


class RowChange(BaseModel):
    """`fields` holds the old and the new value of each one that differs."""

    id: str
    name: str | None
    new: bool
    deactivated: bool = False
    fields: dict[str, tuple[str | None, str | None]]


class ImportReport(BaseModel):
    """`preview` has the first changes: deactivations, other changes, and then new records."""

    dry_run: bool
    created: int
    updated: int
    unchanged: int
    deactivated: int = 0
    columns: dict[str, str]
    ignored_columns: list[str]
    warnings: list[Phrased]
    preview: list[RowChange]


def preview(pairs: Iterable[tuple[str, Any, Any]], fields: Sequence[str]) -> list[RowChange]:
    """Each pair is an id, then the record before (None if new) and after."""
    rows = []
    for key, before, after in islice(pairs, _PREVIEWED):
        values = {f: (shown(_at(before, f)), shown(_at(after, f))) for f in fields}
        differing = {field: (old, new) for field, (old, new) in values.items() if old != new}
        gone = "status" in differing and Change.between(before, after).deactivates
        rows.append(
            RowChange(id=key, name=after.name, new=not before, deactivated=gone, fields=differing)
        )
    return rows


def _at(record: Any, field: str) -> Any:
    name, _, key = field.partition(".")
    value = getattr(record, name, None)
    return (value or {}).get(key) if key else value


def shown(value: Any) -> str | None:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return ";".join(map(str, value)) or None
    return None if value in (None, "") else str(value)


def first_few(items: Sequence[str]) -> str:
    named = joined(", ", items[:_NAMED], "item")
    if len(items) <= _NAMED:
        return named
    return Phrase("%(named)s and %(count)s more", named=named, count=f"{len(items) - _NAMED:,}")


class Problems:
    """Counts every fault of a file by kind and keeps the first of each, so one run shows all."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)

    def add(self, kind: str, row: int, message: str) -> None:
        self._counts[kind] += 1
        if self._counts[kind] <= _NAMED:
            self._first[kind].append((row, message if len(message) <= 300 else message[:300]))

    def refuse_if_any(self) -> None:
        if not self._counts:
            return
        lines, errors = [Phrase("Nothing was imported.")], []
        for kind, count in self._counts.items():
            lines.append(Phrase("%(problem)s: %(count)s", problem=kind, count=f"{count:,}"))
            for row, message in self._first[kind]:
                lines.append(Phrase("  row %(row)s: %(problem)s", row=str(row), problem=message))
                errors.append({"field": f"row {row}", "kind": kind, "message": message})
            if count > _NAMED:
                lines.append(Phrase("  and %(count)s more", count=f"{count - _NAMED:,}"))
        counts = dict(self._counts)
        raise Invalid(joined("\n", lines), code="invalid_rows", errors=errors, counts=counts)
