"""The key fields of a request, as a few short lines of text. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from babel import Locale, dates, numbers

from ntf.approvals.models import InboxTask
from ntf.approvals.rules.routing.lines import read_lines
from ntf.approvals.rules.state import ApprovedLine
from ntf.chat.words import Words, words_in
from ntf.forms import FormField, read_form
from ntf.forms.fields import label_of
from ntf.forms.kinds import Schema, kind_of
from ntf.forms.money import format_money, total_of
from ntf.notices.rendering.wording import shorten

_LONGEST_LABEL = 80
_LONGEST_VALUE = 300

Filled = tuple[FormField, Any]


@dataclass(frozen=True, slots=True)
class Reader:
    locale: Locale
    zone: ZoneInfo
    currency: str | None = None
    names: Mapping[str, str] = field(default_factory=dict)

    @property
    def words(self) -> Words:
        return words_in(self.locale.language)

    def name(self, person: str) -> str:
        return self.names.get(person, person.removeprefix("service:"))

    def money(self, amount: float | Decimal) -> str:
        return format_money(amount, self.currency, self.locale)

    def moment(self, at: datetime) -> str:
        local = at.astimezone(self.zone)
        day = dates.format_date(local.date(), "medium", self.locale)
        return f"{day}, {dates.format_time(local.time(), 'short', locale=self.locale)}"


def filled_in(schema: Schema | None, context: Mapping[str, Any]) -> list[Filled]:
    """Each field that has a value. People decide from the first few, so required ones lead."""
    found = _filled_in(read_form(schema), context, "")
    return sorted(found, key=lambda one: (one[0].kind == "long_text", not one[0].required))


def people_in(task: InboxTask, filled: Sequence[Filled]) -> list[str]:
    shown = [*filled, *filter(None, [_group(task, filled)])]
    return [value for own, value in shown if own.kind == "person" and isinstance(value, str)]


def amounts(reader: Reader, task: InboxTask, filled: Sequence[Filled]) -> list[tuple[str, str]]:
    """The approver's share of the lines, and what cuts have left of it and of them all."""
    words, standing, shown = reader.words, task.approved_lines or [], []

    def after_cuts(label: str, lines: Sequence[ApprovedLine]) -> None:
        if any(line.approved != line.claimed for line in lines):
            shown.append((label, reader.money(total_of(line.approved for line in lines))))

    if group := _group(task, filled):
        assert task.group and task.lines
        column, key = group
        name = _text(reader, column, key)
        shown.append((words["share"], f"{name}, {reader.money(task.group.amount)}"))
        claimed = read_lines(task.lines, task.context)
        theirs = {line.id for line in claimed if line.fields.get(column.key) == key}
        after_cuts(words["share_after_cuts"], [line for line in standing if line.id in theirs])
    after_cuts(words["after_cuts"], standing)
    return shown


def key_fields(
    reader: Reader, filled: Sequence[Filled], room: int
) -> tuple[list[tuple[str, str]], bool]:
    """Labels and values, and whether they are all that the request says."""
    texts = [(own.label, text) for own, value in filled if (text := _text(reader, own, value))]
    shown = [
        (shorten(label, _LONGEST_LABEL), shorten(text, _LONGEST_VALUE))
        for label, text in texts[:room]
    ]
    has_lines = any(_is_table(value) for _, value in filled)
    return shown, shown == texts and len(texts) == len(filled) and not has_lines


def _group(task: InboxTask, filled: Sequence[Filled]) -> Filled | None:
    """The column that the task's step goes by, and the value that its lines have there."""
    if not (task.group and task.lines and task.per):
        return None
    columns = (one for own, _ in filled if own.key == task.lines.field for one in own.columns)
    undeclared = FormField(task.per, task.per, "text")
    return next((one for one in columns if one.key == task.per), undeclared), task.group.key


def _filled_in(
    declared: Sequence[FormField], values: Mapping[str, Any], of: str
) -> Iterator[Filled]:
    known = {own.key: own for own in declared}
    for key in dict.fromkeys([*known, *values]):
        own, value = (
            known.get(key) or FormField(key, label_of(key), kind_of({}, key)),
            values.get(key),
        )
        if isinstance(value, dict):
            yield from _filled_in(own.columns, value, f"{of}{own.label}: ")
        elif value not in (None, "", []):
            yield replace(own, label=of + own.label), value


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(line, dict) for line in value)


def _text(reader: Reader, own: FormField, value: Any) -> str:
    """Empty for what no line of text can tell."""
    if own.kind in ("file", "files"):
        return ""
    if _is_table(value):
        count = reader.words["lines" if len(value) > 1 else "line"].format(count=len(value))
        totals = ", ".join(
            _text(reader, column, total_of(line.get(column.key) for line in value))
            for column in own.columns
            if column.total
        )
        return f"{totals} ({count})" if totals else count
    if isinstance(value, list):
        flat = not any(isinstance(item, dict | list | None) for item in value)
        return ", ".join(_text(reader, own, item) for item in value) if flat else ""
    if isinstance(value, bool):
        return reader.words["yes" if value else "no"]
    if label := next((label for choice, label in own.choices if choice == value), None):
        return label
    return _string(reader, own, value) if isinstance(value, str) else _number(reader, own, value)


def _number(reader: Reader, own: FormField, value: float | Decimal) -> str:
    """Never rounded: an approver must see the amount that they approve."""
    if own.kind == "money":
        return reader.money(value)
    if own.label.lower().endswith("year") or (value and not 1e-6 <= abs(float(value)) < 1e15):
        return str(value)
    return numbers.format_decimal(value, locale=reader.locale, decimal_quantization=False)


def _string(reader: Reader, own: FormField, value: str) -> str:
    with suppress(ValueError, OverflowError):
        if own.kind == "date":
            return dates.format_date(date.fromisoformat(value), "medium", reader.locale)
        if own.kind == "date_time" and (at := datetime.fromisoformat(value)).tzinfo:
            return reader.moment(at)
    return reader.name(value) if own.kind == "person" else value
