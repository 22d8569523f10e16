"""Putting a context into a form's controls, and reading back what was changed there."""

import json
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from pydantic_core import from_json

from api.console.context_fields.fields import Field, people_in
from api.console.posting.forms import Form
from api.console.visits import GuestVisit, PersonVisit
from ntf.directory.names import names_of
from ntf.errors import Invalid
from ntf.forms.fields import text_of
from ntf.forms.money import places_in, places_of

# By the name of the field at fault.
Problems = dict[str, str]


def typed_values(fields: Sequence[Field], context: Any, zone: ZoneInfo) -> dict[str, Any]:
    """What each control holds, by its name."""
    typed: dict[str, Any] = {}
    for field in fields:
        value = field.value_in(context)
        if field.control != "table":
            typed[field.name] = _as_typed(field, value, zone)
            continue
        for number, line in enumerate(value if isinstance(value, list) else ()):
            typed[f"{field.name}.{number}._line"] = str(number)
            typed |= typed_values(field.cells(number), line, zone)
    return typed


def default_values(fields: Sequence[Field], zone: ZoneInfo) -> dict[str, Any]:
    """Of a new form. A table starts with a blank line, whatever its default."""
    simple = (field for field in fields if field.control != "table")
    return {field.name: _as_typed(field, field.schema.get("default"), zone) for field in simple}


def _as_typed(field: Field, value: Any, zone: ZoneInfo) -> Any:
    if field.takes_several:
        return [text_of(item) for item in value] if isinstance(value, list) else []
    if value is None:
        return ""
    if field.control == "texts" and isinstance(value, list):
        return "\n".join(map(text_of, value))
    if field.control == "json":
        return json.dumps(value, ensure_ascii=False, indent=2)
    if field.control == "datetime-local":
        try:
            return f"{datetime.fromisoformat(value).astimezone(zone):%Y-%m-%dT%H:%M}"
        except (ValueError, TypeError, OverflowError):
            return ""
    return text_of(value)


def read_context(
    visit: GuestVisit, fields: Sequence[Field], before: Mapping[str, Any]
) -> dict[str, Any]:
    """`before` with what was changed in the form. All else keeps its exact value."""
    problems: Problems = {}
    context = _changed(visit, fields, before, problems)
    if problems:
        raise _incomplete(problems)
    return context


async def read_submitted(
    visit: PersonVisit, fields: Sequence[Field], before: Mapping[str, Any]
) -> dict[str, Any]:
    """As `read_context`, but a picker posts whatever was typed, which may name nobody."""
    context = read_context(visit, fields, before)
    kept = set(people_in(fields, before).values())
    chosen = {name: id for name, id in people_in(fields, context).items() if id not in kept}
    if chosen:
        async with visit.tx() as tx:
            known = await names_of(tx, chosen.values())
        if unknown := [name for name, id in chosen.items() if id not in known]:
            raise _incomplete(dict.fromkeys(unknown, visit.gettext("Nobody has that name.")))
    return context


def _incomplete(problems: Problems) -> Invalid:
    errors = [{"field": name.removesuffix("[]"), "message": why} for name, why in problems.items()]
    return Invalid(" ".join(dict.fromkeys(problems.values())), code="incomplete", errors=errors)


def _changed(
    visit: GuestVisit, fields: Sequence[Field], before: Mapping[str, Any], problems: Problems
) -> dict[str, Any]:
    after = deepcopy(dict(before))
    for field in fields:
        old = field.value_in(before)
        if field.control == "table":
            if (lines := _lines(visit, field, old or [], problems)) != (old or []):
                _put(after, field.path, lines)
            if field.required and not lines and (old is None or field.schema.get("minItems")):
                problems[field.name] = visit.gettext("Fill in at least one line.")
            continue
        if _touched(visit.form, field, _as_typed(field, old, visit.formats.zone)):
            try:
                _put(after, field.path, _read(visit, field))
            except Invalid as error:
                problems[field.name] = error.message
            except ValueError:
                problems[field.name] = {
                    "number": visit.gettext("Enter a number."),
                    "money": visit.gettext("Enter a number."),
                    "json": visit.gettext("This is not valid JSON."),
                }.get(field.control, visit.gettext("This value is not valid."))
        if field.required and field.value_in(after) is None:
            ask = (
                visit.gettext("Add a file.")
                if field.holds_files
                else visit.gettext("Fill this in.")
            )
            problems.setdefault(field.name, ask)
    return after


def _lines(visit: GuestVisit, table: Field, before: list[Any], problems: Problems) -> list[Any]:
    """Each line names in `_line` the stored one that it shows, whose other keys it keeps."""
    if (posted := table.posted_lines(visit.form)) is None:
        return before
    if len(posted) > max(table.most_lines, len(before)):
        most = visit.gettext("This takes at most %(count)s lines.", count=table.most_lines)
        problems[table.name] = most
        return before
    stored = {str(number): line for number, line in enumerate(before)}
    return [
        _changed(visit, table.cells(number), stored.get(origin, {}), problems)
        for number, origin in enumerate(_close_gaps(visit.form, table, posted))
    ]


def _close_gaps(form: Form, table: Field, posted: list[str]) -> list[str]:
    """Drops new lines that were left blank, and numbers the rest as errors will."""

    def names(line: int | str) -> list[str]:
        return [f"{table.name}.{line}._line", *(cell.name for cell in table.cells(line))]

    rows = [[form.all(name) for name in names(line)] for line in posted]
    rows = [row for row in rows if row[0] != ["new"] or any(map(_has_text, row[1:]))]
    form.replace({name: [] for line in posted for name in names(line)})
    form.replace(
        {
            name: texts
            for number, row in enumerate(rows)
            for name, texts in zip(names(number), row, strict=True)
        }
    )
    return [row[0][-1] for row in rows]


def _has_text(texts: list[str]) -> bool:
    return any(text.strip() for text in texts)


def _touched(form: Form, field: Field, drawn: Any) -> bool:
    if field.name not in form:
        return False
    if field.takes_several:
        return set(form.all(field.name)) - {""} != set(drawn)
    # A browser rewrites line breaks, and a one-line field drops them.
    breaks = "" if field.control == "text" else "\n"
    return form.get(field.name) != re.sub(r"\r\n?|\n", breaks, drawn).strip()


def _put(context: dict[str, Any], path: tuple[str, ...], value: Any) -> None:
    for key in path[:-1]:
        context[key] = context.get(key) or {}
        context = context[key]
    if value is None:
        context.pop(path[-1], None)
    else:
        context[path[-1]] = value


def _read(visit: GuestVisit, field: Field) -> Any:
    options = {text_of(value): value for value, _ in field.options}
    if field.control == "files":
        return list(filter(None, visit.form.all(field.name))) or None
    if field.control == "choices":
        return [options.get(text, text) for text in visit.form.all(field.name) if text]
    if not (text := visit.form.get(field.name)):
        return None
    match field.control:
        case "choice":
            return options.get(text, text)
        case "yes_no":
            return text == "true"
        case "number":
            return _number(text)
        case "money":
            return read_amount(visit, text)
        case "texts":
            return [line.strip() for line in text.split("\n") if line.strip()]
        case "json":
            return from_json(text, allow_inf_nan=False)
        case "datetime-local":
            return datetime.fromisoformat(text).replace(tzinfo=visit.formats.zone).isoformat()
    return text


def _number(text: str) -> float:
    if text.lstrip("-").isdecimal():
        return int(text)
    if not abs(number := float(text)) < float("inf"):
        raise ValueError(number)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def read_amount(visit: GuestVisit, text: str) -> float:
    amount, places = _number(text), places_of(visit.formats.currency)
    if places_in(amount) > places:
        raise Invalid(visit.gettext("Use at most %(count)s decimal places.", count=places))
    return amount
