"""Cells that point at a person: by id, by e-mail address or by name."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property

from ntf.directory.imports.cells import is_blank
from ntf.directory.imports.models import first_few
from ntf.directory.models import Person
from ntf.directory.spelling.spellings import folded
from ntf.phrases import Phrase

# `Max Roy (E012)` and `Max Roy <max@example.com>`.
_LABELLED = re.compile(r"([^(<]+)[(<]([^(<]+)[)>]")


class NobodyFound(ValueError):
    pass


class SeveralFound(ValueError):
    pass


def bare_id(id: str) -> str:
    """What is left of an id however a spreadsheet saved it: 007, 7 and 7.0 are all 7."""
    return folded(id).lstrip("0")


def _words(name: str) -> str:
    """`Roy, Max` is Max Roy."""
    last, _, first = name.partition(",")
    return folded(f"{first} {last}")


class People:
    def __init__(self, everyone: Mapping[str, Person]) -> None:
        self._everyone = everyone

    def find(self, cell: str) -> str | None:
        """The id of the one person meant, or None for a cell that says "nobody"."""
        if cell in self._everyone:
            return cell
        if is_blank(cell) or cell.lower() in ("na", "nan"):
            return None
        found = self._identified(cell) or self._by_name.get(_words(cell), [])
        if not found and (labelled := _LABELLED.fullmatch(cell)):
            # Both halves must agree: what is in brackets may be a grade or an office.
            named = _words(labelled[1])
            identified = self._identified(labelled[2])
            found = [id for id in identified if _words(self._everyone[id].name) == named]
        if not found:
            raise NobodyFound(
                Phrase("nobody has the id %(cell)r, or that name or e-mail address", cell=cell)
            )
        if len(found) > 1:
            raise SeveralFound(
                Phrase(
                    "%(cell)r could be any of %(names)s; give the id",
                    cell=cell,
                    names=first_few(found),
                )
            )
        return found[0]

    def _identified(self, text: str) -> list[str]:
        return self._by_id.get(folded(text)) or self._by_email.get(folded(text), [])

    @cached_property
    def _by_id(self) -> dict[str, list[str]]:
        return self._index(lambda person: folded(person.id))

    @cached_property
    def _by_email(self) -> dict[str, list[str]]:
        return self._index(lambda person: folded(person.email or ""))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return self._index(lambda person: _words(person.name))

    def _index(self, key: Callable[[Person], str]) -> dict[str, list[str]]:
        index = defaultdict(list)
        for person in self._everyone.values():
            index[key(person)].append(person.id)
        index.pop("", None)
        return index
