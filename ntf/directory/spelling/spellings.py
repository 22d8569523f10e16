"""Locations, departments and roles as people type them. Routing compares them exactly. Pure."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from ntf.directory.models import Role, in_order
from ntf.phrases import Phrase


def folded(text: str) -> str:
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'").split())
    # One blank cell makes pandas write a column of whole numbers as 12.0.
    return plain.removesuffix(".0").removesuffix(".")


class Spellings:
    """Gives `pune` as `Pune` once that is known.

    `staffed` are the names in people's records, the commonest first. They win over those that
    were only `set_up`, in a calendar or a grant, since those apply to nobody until the two agree.
    """

    def __init__(self, staffed: Iterable[str], set_up: Iterable[str] = ()) -> None:
        self.staffed = dict.fromkeys(staffed)
        self._by_folded = {folded(name): name for name in reversed([*self.staffed, *set_up])}
        self.respelled: dict[str, str] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._by_folded.values()))

    def __contains__(self, name: str) -> bool:
        return folded(name) in self._by_folded

    def usual(self, name: str) -> str:
        return self._by_folded.get(folded(name), name)

    def settle(self, name: str) -> str:
        """A new name becomes known. A spelling that people have stays, so nobody is moved."""
        if name in self.staffed:
            return name
        settled = self._by_folded.setdefault(folded(name), name)
        if settled != name:
            self.respelled[name] = settled
        return settled

    def staff(self, name: str) -> str:
        """Settles a name that goes into a person's record."""
        settled = self.settle(name)
        self.staffed[settled] = None
        return settled

    def is_staffed(self, name: str) -> bool:
        return name in self.staffed or self.usual(name) in self.staffed


@dataclass(frozen=True, slots=True)
class Unknown:
    """A value that was saved although it matches nothing, and so is probably a slip."""

    kind: str
    value: str
    nearest: str | None

    @classmethod
    def among(cls, kind: str, value: str, known: Iterable[str]) -> "Unknown":
        others = {folded(name): name for name in known if name != value}
        close = get_close_matches(folded(value), others, n=1, cutoff=0.75)
        return cls(kind, value, others[close[0]] if close else None)

    def __str__(self) -> str:
        hint = Phrase("; did you mean %(name)r?", name=self.nearest) if self.nearest else "."
        return Phrase(
            "The %(noun)s %(name)r is not known yet%(hint)s",
            noun=self.kind,
            name=self.value,
            hint=hint,
        )


@dataclass(frozen=True, slots=True)
class KnownNames:
    locations: Spellings
    departments: Spellings
    roles: frozenset[str]

    @property
    def places(self) -> dict[str, Spellings]:
        """By the field that holds them, in a person and in a role alike."""
        return {"location": self.locations, "department": self.departments}

    def settle_roles(self, roles: Iterable[Role]) -> tuple[Role, ...]:
        return in_order(tuple(map(self._settle_role, roles)))

    def _settle_role(self, role: Role) -> Role:
        typed = ((field, names, getattr(role, field)) for field, names in self.places.items())
        return role.model_copy(update={f: names.settle(name) for f, names, name in typed if name})

    def unknown_in(self, roles: Iterable[Role]) -> Iterator[Unknown]:
        """What keeps these grants from ever applying."""
        roles = list(roles)
        for name in sorted({role.role for role in roles} - self.roles):
            yield Unknown.among("role", name, self.roles)
        for field, names in self.places.items():
            for name in sorted({getattr(role, field) for role in roles} - {None, *names.staffed}):
                yield Unknown.among(field, name, names.staffed)
