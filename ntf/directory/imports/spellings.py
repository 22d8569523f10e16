"""Matching names and ids that someone has typed in another letter case."""

import unicodedata
from collections.abc import Collection, Iterable
from functools import cached_property

from ntf.directory.imports.table import is_blank


def _folded(text: str) -> str:
    # One blank cell makes pandas write a column of whole numbers as 12.0.
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".0").removesuffix(".")


def bare_id(id: str) -> str:
    """What is left of an id however a spreadsheet saved it: 007, 7 and 7.0 are all 7."""
    return _folded(id).lstrip("0")


class Spellings:
    """Gives `pune` as `Pune` once that is known. Routing compares exactly, so they must agree."""

    def __init__(self, known: Iterable[str | None]) -> None:
        self._exact = set(filter(None, known))
        self._by_folded = {_folded(name): name for name in sorted(self._exact, reverse=True)}
        self.respelled: dict[str, str] = {}

    def settle(self, name: str | None) -> str | None:
        if name is None or name in self._exact:
            return name
        settled = self._by_folded.setdefault(_folded(name), name)
        if settled != name:
            self.respelled[name] = settled
        return settled


class People:
    """Resolves a cell that points at a person."""

    def __init__(self, ids: Collection[str]) -> None:
        self._ids = ids

    def find(self, cell: str) -> str | None:
        """None for a cell that says "nobody". Raises KeyError when it names someone unknown."""
        if cell in self._ids:
            return cell
        if is_blank(cell) or cell.lower() in ("na", "nan"):
            return None
        if found := self._by_folded.get(_folded(cell)):
            return found
        raise KeyError(cell)

    @cached_property
    def _by_folded(self) -> dict[str, str | None]:
        """None where two ids differ only in case."""
        found: dict[str, str | None] = {}
        for person in self._ids:
            found[_folded(person)] = None if _folded(person) in found else person
        return found
