"""Who may change what about whom, and what an org chart must never look like. Pure."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from ntf.access.differences import difference
from ntf.access.permissions import OWNER, Caller, Permission
from ntf.directory.fields.attributes import Value
from ntf.directory.models import Person
from ntf.directory.spelling.spellings import folded
from ntf.errors import Forbidden
from ntf.phrases import Phrase

FIELDS = tuple(field.name for field in fields(Person) if field.name != "id")
# Whoever sets these can sign in as the person, or shut them out.
_ACCESS_FIELDS = frozenset({"email", "phone", "status"})
# Where someone stands in the organisation, as opposed to who they are.
_AUDITED_VALUES = ("status", "manager_id", "department", "location")
_PSEUDONYM = re.compile(r"erased-[0-9a-f]{12}")


@dataclass(frozen=True, slots=True)
class Change:
    """A person before and after a write. `before` is None for someone new."""

    before: Person | None
    after: Person
    fields: tuple[str, ...]

    @classmethod
    def between(cls, before: Person | None, after: Person) -> Self:
        old = before or Person(after.id, name="")
        return cls(before, after, tuple(f for f in FIELDS if getattr(old, f) != getattr(after, f)))

    @property
    def deactivates(self) -> bool:
        if self.before is None or "status" not in self.fields:
            return False
        return self.before.active or self.after.status == "INACTIVE"

    @property
    def audited(self) -> dict[str, Any]:
        """For the audit log, without contact details. Roles and attributes have other entries."""
        status = {"status": self.after.status} if self.before and "status" in self.fields else {}
        before, after = (
            {field: getattr(person, field) for field in _AUDITED_VALUES} if person else None
            for person in (self.before, self.after)
        )
        fields = [field for field in self.fields if field not in ("roles", "attributes")]
        return {"fields": fields, **status, **difference(before, after or {})}

    @property
    def attributes(self) -> dict[str, tuple[Value | None, Value | None]]:
        """The old and the new value of each that differs."""
        old, new = ((person and person.attributes) or {} for person in (self.before, self.after))
        pairs = {key: (old.get(key), new.get(key)) for key in sorted({*old, *new})}
        return {key: (was, now) for key, (was, now) in pairs.items() if was != now}

    @property
    def granted(self) -> list[str]:
        old = self.before.roles if self.before else ()
        return [str(role) for role in self.after.roles if role not in old]

    @property
    def withdrawn(self) -> list[str]:
        old = self.before.roles if self.before else ()
        return [str(role) for role in old if role not in self.after.roles]


def is_active_owner(person: Person | None) -> bool:
    return person is not None and person.active and person.holds(OWNER)


def is_erased(person: Person | None) -> bool:
    return person is not None and not person.active and is_pseudonym(person.id)


def is_pseudonym(id: str) -> bool:
    return bool(_PSEUDONYM.fullmatch(id))


def check_authority(caller: Caller, change: Change) -> None:
    """Only what differs is judged, so a record can always be sent back as it was read."""
    person = change.after.id
    # Whoever took the entry over would own the leaver's decisions, and read their requests.
    if is_erased(change.before) and set(change.fields) - {"manager_id"}:
        raise Forbidden(
            Phrase(
                "%(person)r stands for an erased person. If they have come back, add them anew.",
                person=person,
            ),
            code="person_erased",
        )
    if person == caller.person and {"roles", "manager_id"}.intersection(change.fields):
        raise Forbidden(
            Phrase(
                "Nobody changes their own roles or manager: ask another admin "
                "to change %(person)r.",
                person=person,
            ),
            code="own_record",
        )
    if person == caller.person and "attributes" in change.fields:
        raise Forbidden(
            Phrase(
                "Nobody changes their own person fields: ask another admin to change %(person)r.",
                person=person,
            ),
            code="own_record",
        )
    if "roles" in change.fields and not caller.can(Permission.TENANT_MANAGE):
        raise Forbidden(
            Phrase(
                "Changing the roles of %(person)r needs the permission %(permission)s.",
                person=person,
                permission=Permission.TENANT_MANAGE,
            ),
            permission=Permission.TENANT_MANAGE,
        )
    was_owner = change.before is not None and change.before.holds(OWNER)
    if caller.holds(OWNER) or not (was_owner or change.after.holds(OWNER)):
        return
    if "roles" in change.fields:
        raise Forbidden(
            Phrase(
                "Only an owner can make an owner or change an owner's roles (%(person)r).",
                person=person,
            ),
            code="owner_required",
        )
    # The HR system behind a `directory` key is the source of truth for owners too.
    from_hr_system = caller.person is None and caller.holds("directory")
    if _ACCESS_FIELDS.intersection(change.fields) and not from_hr_system:
        raise Forbidden(
            Phrase(
                "Only an owner can change the e-mail, phone or status of the owner %(person)r.",
                person=person,
            ),
            code="owner_required",
        )


def is_allowed(caller: Caller, change: Change) -> bool:
    try:
        check_authority(caller, change)
    except Forbidden:
        return False
    return True


def sparing_roles(caller: Caller, before: Person | None, after: Person) -> Person:
    """Roles that were sent back as stored keep their spelling if the caller cannot change them."""
    if before is None or before.roles == after.roles:
        return after
    if _folded_roles(before) != _folded_roles(after):
        return after
    respelled = Change.between(before, replace(before, roles=after.roles))
    return after if is_allowed(caller, respelled) else replace(after, roles=before.roles)


def _folded_roles(person: Person) -> set[tuple[str, str, str]]:
    return {(r.role, folded(r.location or ""), folded(r.department or "")) for r in person.roles}


def find_loops(managers: Mapping[str, str | None], starts: Iterable[str]) -> list[list[str]]:
    """Each reporting loop above `starts`, once. Nobody is visited twice, so the time is linear."""
    reached_from: dict[str, str] = {}
    loops = []
    for start in starts:
        path = []
        person: str | None = start
        while person is not None and person not in reached_from:
            reached_from[person] = start
            path.append(person)
            person = managers.get(person)
        if path and person is not None and reached_from[person] == start:
            loops.append(path[path.index(person) :])
    return loops


def describe_loop(loop: list[str]) -> str:
    shown = loop if len(loop) <= 6 else [*loop[:5], f"({len(loop) - 5:,} more)"]
    return " → ".join([*shown, loop[0]])
