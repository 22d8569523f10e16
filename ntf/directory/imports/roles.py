"""Reads a roles cell. A comma or a slash may part two names or belong to one: known names tell."""

import re

from ntf.directory.models import PersonChange, Role
from ntf.directory.spelling.spellings import KnownNames
from ntf.phrases import Phrase

Scope = tuple[str, str]

_MAX_PARTS = 200
_MAX_SCOPE = 401  # A location, a slash and a department.


class Unclear(ValueError):
    pass


def read_roles(cell: str, known: KnownNames) -> tuple[Role, ...]:
    """`hr_manager`, `hr_manager@Pune`, `hr_manager@Pune/Sales` or `hr_manager@/Sales`."""
    roles: list[dict[str, str | None]] = []
    for listed in cell.split(";"):
        parts = [part for part in listed.split(",") if part.strip()]
        if len(parts) + len(roles) > _MAX_PARTS:
            raise Unclear(Phrase("is over the limit of %(most)s roles", most=_MAX_PARTS))
        while parts:
            taken = _extent(parts, known)
            name, _, scope = ",".join(parts[:taken]).partition("@")
            location, department = _scope(scope, known)
            where = {"location": location or None, "department": department or None}
            roles += [{"role": role, **where} for role in _names(name, known)]
            del parts[:taken]
    return known.settle_roles(PersonChange.parse({"roles": roles}).roles)


def _key(name: str) -> str:
    return "_".join(name.lower().split())


def _names(text: str, known: KnownNames) -> list[str]:
    """`HR Admin` is one role, and `hr_admin finance_admin` two."""
    words = [word for word in re.findall(r"[^\s|/&]+", text.lower()) if word != "and"]
    several = words and _key(text) not in known.roles and known.roles.issuperset(words)
    return words if several else [_key(text)]


def _extent(parts: list[str], known: KnownNames) -> int:
    """How many of the parts between commas make up the first role."""
    _, scoped, scope = parts[0].partition("@")
    if not scoped:
        return 1
    taken = 1
    for count, part in enumerate(parts[1:], 2):
        scope += f",{part}"
        if "@" in part or len(scope) > _MAX_SCOPE:
            break
        if any(_is_known(reading, known) for reading in _readings(scope)):
            taken = count
    following = parts[taken].strip() if taken < len(parts) else None
    if following and not re.search("[@_]", following) and _key(following) not in known.roles:
        raise Unclear(
            Phrase(
                "%(following)r could be a role, or more of the location before it; part roles "
                "with semicolons, and repeat a role for each location",
                following=following,
            )
        )
    return taken


def _scope(text: str, known: KnownNames) -> Scope:
    if "@" in text or len(text) > _MAX_SCOPE:
        raise Unclear(
            Phrase("a location cannot be told from the next role; part roles with semicolons")
        )
    readings = _readings(text)
    if len(readings) == 1:
        return readings[0]
    # A grant that an earlier import misread has made its halves known, but not staffed.
    for is_meant in (_is_staffed, _is_known):
        meant = [reading for reading in readings if is_meant(reading, known)]
        if len(meant) > 1:
            raise Unclear(
                Phrase(
                    "%(text)r names a location, and also a location and a department; end it with"
                    " a slash for the first, or rename one of them",
                    text=text,
                )
            )
        if meant:
            return meant[0]
    return readings[0]


def _readings(text: str) -> list[Scope]:
    """Split at each slash in turn, and then not at all."""
    splits = [(text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == "/"]
    return [(location.strip(), unit.strip()) for location, unit in [*splits, (text, "")]]


def _is_known(scope: Scope, known: KnownNames) -> bool:
    pairs = zip(scope, known.places.values(), strict=True)
    return all(name in names for name, names in pairs if name)


def _is_staffed(scope: Scope, known: KnownNames) -> bool:
    pairs = zip(scope, known.places.values(), strict=True)
    return all(names.is_staffed(name) for name, names in pairs if name)
