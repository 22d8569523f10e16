"""The columns of a people file that fill person fields. Pure."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ntf.directory.fields.attributes import Fields, PersonField, Value, checked
from ntf.directory.imports import readings
from ntf.directory.imports.cells import FLAGS, Row, is_blank
from ntf.directory.imports.table import Table, Vocabulary, plain
from ntf.errors import Invalid
from ntf.phrases import Phrase

_UNREAD = {
    "NUMBER": Phrase("is not a number such as 25000 or 25,000.50"),
    "DATE": Phrase("is not a date such as 2026-03-31, with its year in full"),
}
_FIX = {
    "NUMBER": Phrase("save the file as .xlsx, or write whole numbers with no separator"),
    "DATE": Phrase("save the file as .xlsx, or write dates as YYYY-MM-DD"),
}


def column_name(key: str) -> str:
    """As `--map` and the report call it, so that no key can be taken for a built-in field."""
    return f"attributes.{key}"


def vocabulary_of(fields: Fields) -> Vocabulary:
    return {
        column_name(key): [frozenset({plain(key), plain(declared.label)} - {""})]
        for key, declared in fields.items()
    }


@dataclass(slots=True)
class FieldColumn:
    """Note every cell before asking for a value: 13/02/2026 settles what 01/02/2026 means."""

    declared: PersonField
    position: int
    currency: str | None
    # The conventions without which some cell would make no sense.
    _proved: set[str] = field(default_factory=set)

    def note(self, row: Row, text: str) -> str | float:
        """What to keep of the cell. A workbook's number needs no reading."""
        if self.declared.type == "NUMBER" and self.position in row.numbers:
            return float(f"{float(text):.15g}")  # As many digits as a spreadsheet shows.
        if len(found := self._readings(text)) == 1:
            self._proved.update(found)
        return text

    def value(self, cell: str | float) -> Value | None:
        """None for a cell that clears the field. A person is still as typed."""
        type = self.declared.type
        if not isinstance(cell, str):
            return checked(type, cell)
        if type == "PERSON":
            return cell
        if is_blank(cell):
            return None
        if type == "BOOLEAN":
            if cell.lower() not in FLAGS:
                raise ValueError(Phrase("must be yes or no"))
            return FLAGS[cell.lower()]
        return checked(type, cell if type == "TEXT" else self._settled(cell))

    def _readings(self, text: str) -> readings.Readings:
        if self.declared.type == "NUMBER":
            return readings.as_number(text, self.currency)
        return readings.as_date(text) if self.declared.type == "DATE" else {}

    def _settled(self, text: str) -> Value:
        found, fix = self._readings(text), _FIX[self.declared.type]
        if not found:
            raise ValueError(_UNREAD[self.declared.type])
        if len(found) == 1 and len(self._proved) > 1:
            problem = Phrase("is written otherwise than some cells of its column; %(fix)s", fix=fix)
            raise ValueError(problem)
        if len(meanings := set(found.values())) == 1:
            return meanings.pop()
        # 25,000 is thousands, and one slip such as 25,00 elsewhere must not make it 25.
        if "," in text and readings.DECIMAL_POINT in found:
            if readings.DECIMAL_COMMA not in self._proved:
                return found[readings.DECIMAL_POINT]
        elif len(self._proved) == 1:
            return found[min(self._proved)]
        one, other = map(str, found.values())
        raise ValueError(
            Phrase("could be %(one)s or %(other)s; %(fix)s", one=one, other=other, fix=fix)
        )


def field_columns(table: Table, fields: Fields, currency: str | None) -> Iterator[FieldColumn]:
    taken: dict[int, PersonField] = {}
    for key, declared in fields.items():
        if (at := table.positions.get(column_name(key))) is None:
            continue
        if (other := taken.setdefault(at, declared)) is not declared:
            message = Phrase(
                "The column %(name)r could be the person field %(one)r or %(other)r. "
                "Say which heading each has.",
                name=table.header[at],
                one=other.key,
                other=key,
            )
            raise Invalid(message, code="ambiguous_column", field=column_name(key))
        yield FieldColumn(declared, at, currency)
