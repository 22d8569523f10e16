"""Values as the viewer reads them."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from api.console.context_fields.fields import Field
from api.console.visits import GuestVisit
from ntf.attachments.rules import id_in
from ntf.forms.fields import label_of, text_of
from ntf.forms.money import total_of

# Lines that share no keys would make a table of empty cells, as wide as it is long.
_MAX_COLUMNS = 30


class Table(NamedTuple):
    columns: tuple[Field, ...]
    lines: list[list[str]]
    totals: list[str]  # Empty for a column that is not added up.


class Link(str):
    """An address that a page draws as a link."""

    is_link = True


class FileNames(str):
    """A page draws the files that `file_ids` names in place of this text."""

    file_ids: list[Any]


def table_of(visit: GuestVisit, field: Field, value: Any) -> Table | None:
    if not (value and 0 < len(field.columns) <= _MAX_COLUMNS):
        return None
    held = {column.path: [column.value_in(line) for line in value] for column in field.columns}
    used = tuple(c for c in field.columns if any(cell is not None for cell in held[c.path]))
    lines = [[shown(visit, column, column.value_in(line)) for column in used] for line in value]
    totals = [shown(visit, c, total_of(held[c.path])) if c.totalled else "" for c in used]
    return Table(used, lines, totals)


def shown(visit: GuestVisit, field: Field, value: Any) -> str:
    """Empty if there is no value. A table is told in short, by its totals."""
    if table := table_of(visit, field, value):
        count = visit.gettext("%(count)s lines", count=len(value))
        count = count if len(value) > 1 else visit.gettext("1 line")
        totals = ", ".join(filter(None, table.totals))
        return f"{totals} ({count})" if totals else count
    if field.holds_files and value:
        return _files(visit, value if isinstance(value, list) else [value])
    if isinstance(value, list):
        lines = any(isinstance(item, dict | list) for item in value)
        item_field = Field((), field.label, field.schema, False)
        return ("\n" if lines else ", ").join(shown(visit, item_field, item) for item in value)
    if isinstance(value, dict):
        parts = ((Field((), label_of(key), {}, False), part) for key, part in value.items())
        return " · ".join(f"{own.label}: {shown(visit, own, part)}" for own, part in parts)
    if value is None:
        return ""
    if isinstance(value, bool):
        return visit.gettext("Yes") if value else visit.gettext("No")
    if label := next((label for option, label in field.options if option == value), None):
        return label
    return _text(visit, field, value) if isinstance(value, str) else _number(visit, field, value)


def _files(visit: GuestVisit, ids: list[Any]) -> str:
    if not all(isinstance(id, str) and id_in(id) for id in ids):
        return ", ".join(map(text_of, ids))  # Typed before the field took files.
    files = map(visit.files.get, ids)
    names = FileNames(", ".join(file.name if file else visit.gettext("File") for file in files))
    names.file_ids = ids
    return names


def _number(visit: GuestVisit, field: Field, value: float | Decimal) -> str:
    if field.kind == "money":
        return visit.formats.money(value)
    is_year = field.label.lower().endswith("year")  # 2,026 would look wrong.
    return str(value) if is_year else visit.formats.number(value)


def _text(visit: GuestVisit, field: Field, value: str) -> str:
    try:
        if field.kind == "date":
            return visit.formats.day(date.fromisoformat(value))
        if field.kind == "date_time" and (at := datetime.fromisoformat(value)).tzinfo:
            return visit.formats.moment(at)
    except (ValueError, OverflowError):
        return value
    if field.kind == "url" and value.startswith("https://"):
        return Link(value)
    return visit.name(value) if field.kind == "person" else value
