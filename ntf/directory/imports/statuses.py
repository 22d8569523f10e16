"""The words in which HR systems say whether someone still works here."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import get_args

from ntf.directory.imports.cells import FLAGS, Row, is_blank, tidy
from ntf.directory.imports.table import Table, headers, plain, title
from ntf.directory.models import Status
from ntf.errors import Invalid
from ntf.phrases import Phrase

_STAYING = (
    "active,employed,current,on leave,leave,leave of absence,paid leave,unpaid leave,probation,"
    "on probation,notice period,on notice,serving notice"
)
_GONE = (
    "inactive,not active,terminated,termed,resigned,relieved,exited,dismissed,deceased,"
    "deactivated,leaver,ex employee,in active,absconded,laid off,discharged,offboarded"
)
# These mean other things too: a marital status, a hand, a pension.
_PERHAPS_GONE = "left,separated,retired,former,disabled,withdrawn"
_WORDS = {
    **{status.lower(): status for status in get_args(Status)},
    **dict.fromkeys(_STAYING.split(","), "ACTIVE"),
    **dict.fromkeys(f"{_GONE},{_PERHAPS_GONE}".split(","), "INACTIVE"),
}
_FLAGS = {word: "ACTIVE" if yes else "INACTIVE" for word, yes in FLAGS.items()}
# As in `Terminated - Voluntary` and `Active (Payroll Eligible)`.
_DETAIL = re.compile(r" [-\u2013] | ?[(:]")
_SAYS_GONE = re.compile(rf"\b({_GONE.replace(',', '|')})\b")
_ENDED = re.compile(
    r"((in)?voluntar(il)?y )?(terminated|resigned|dismissed)( (with|without|for) .*)?"
)
# Under these headers, a flag or a letter says as much as a word does elsewhere.
_CODED = headers("enabled,account enabled,employed,currently employed,is employed") | headers(
    "status,employee status,employment status,active", "code,flag"
)
_GONE_CODES = frozenset({"no", "n", "false", "0", "t", "i"})
_LEAVING = headers("termination,term,exit,leaving,separation,relieving", "date") | headers(
    "terminated,is terminated,inactive,is inactive,date of leaving,date of exit,last working day"
)


def status_in(cell: str) -> str | None:
    """None also for a cell that says both, such as `Active - Terminated`."""
    status = _FLAGS.get(cell.lower()) or _WORDS.get(_word(cell[:60]))
    gone = _SAYS_GONE.search(cell[:60].lower())
    if status is None and _ENDED.fullmatch(_word(cell[:60])):
        return "INACTIVE"
    return None if gone and status == "ACTIVE" else status


@lru_cache(maxsize=1024)
def _word(cell: str) -> str:
    return _DETAIL.split(tidy(cell).lower())[0].replace("-", " ").replace("_", " ")


class UnusedColumns:
    """Watches the columns that are not read, so that no leaver is imported as active."""

    def __init__(self, table: Table, built_in: Collection[str]) -> None:
        self._table = table
        # A person field's column is watched too, since nothing in it deactivates anyone.
        read = {at for field, at in table.positions.items() if field in built_in}
        self._watched = set(range(len(table.header))) - read
        self._dated = {at for at in self._watched if plain(table.header[at]) in _LEAVING}
        self._coded = {at for at in self._watched if plain(table.header[at]) in _CODED}
        # By position: the first row that says someone has gone, for each word that says so.
        self._gone: dict[int, dict[str, int]] = {}
        # The first longer text with such a word in it, which may be only a remark.
        self._mentions: dict[int, tuple[str, int]] = {}
        self._staying: set[int] = set()
        self._other: set[int] = set()
        self._left_on: dict[int, int] = {}

    def look_at(self, row: Row, status: str | None) -> None:
        """`status` is what the row's own status column gave."""
        for at in self._watched:
            if at >= len(row.cells) or is_blank(cell := row.cells[at]):
                continue
            meaning = _WORDS.get(word := _word(cell[:60]))
            if at in self._coded and status is None and word in _GONE_CODES:
                meaning = "INACTIVE"
            if meaning != "INACTIVE":
                (self._staying if meaning else self._other).add(at)
            if status != "INACTIVE":
                if meaning == "INACTIVE":
                    self._gone.setdefault(at, {}).setdefault(word, row.number)
                elif at not in self._mentions and _SAYS_GONE.search(text := cell[:60].lower()):
                    self._mentions[at] = tidy(text), row.number
            if at in self._dated and status is None and status_in(cell) != "INACTIVE":
                self._left_on.setdefault(at, row.number)

    def refuse_if_any_is_a_status(self) -> None:
        for at, word, row in self._leavers():
            name = title(self._table.header, at)
            message = Phrase(
                "The column %(name)r is not being read, but says %(word)r in row %(row)s. Is it "
                "the status? Under Columns and options, give Status the heading to read, or a "
                "dash (-) to read none.",
                name=name,
                word=word,
                row=row,
            )
            english = (
                f"The column {name!r} is not being read, but says {word!r} in row {row}. "
                f'Is it the status? If so, add --map status="{name}". If not, add --map '
                f'status="{self._table.columns.get("status", "")}".'
            )
            raise Invalid(
                message.in_api(english),
                code="unused_status",
                field="status",
                column=name,
                row=row,
                word=word,
            )

    def _leavers(self) -> Iterator[tuple[int, str, int]]:
        for at, words in self._gone.items():
            only_statuses = at in self._staying or at not in self._other
            for word, row in words.items():
                if only_statuses or word not in _PERHAPS_GONE.split(","):
                    yield at, word, row
        for at, (text, row) in self._mentions.items():
            if at in self._staying or "status" in plain(self._table.header[at]):
                yield at, text, row

    def warnings(self) -> Iterator[str]:
        for at, row in self._left_on.items():
            yield (
                Phrase(
                    "The column %(name)r is filled in row %(row)s, but deactivates nobody: only a"
                    " status column does.",
                    name=self._table.header[at],
                    row=row,
                )
            )
