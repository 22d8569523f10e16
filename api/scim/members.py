"""A PATCH of a group's members, as changes to a set of ids. Pure.

The library would compare each member of the group with each one that is sent.
"""

import re
from typing import Any

from api.scim.quirks import Operation, get
from ntf.errors import Invalid

_ONE = r'value +eq +"([^"]*)"'
_PATH = re.compile(rf"members(\[ *{_ONE}( +or +{_ONE})* *\])?", re.IGNORECASE)


def concern_members(operation: Operation) -> bool:
    return bool(re.match(r"members\b", operation.get("path", ""), re.IGNORECASE))


def patched(members: set[str], operations: list[Operation]) -> set[str]:
    members = set(members)
    for operation in operations:
        op, path, value = operation["op"], operation["path"], operation.get("value")
        selected = re.findall(_ONE, path, re.IGNORECASE)
        if not _PATH.fullmatch(path) or (selected and op != "remove"):
            raise Invalid.field("path", 'must be `members`, or `members[value eq "…"]` to remove')
        match op:
            case "add":
                members |= _ids(value)
            case "replace":
                members = _ids(value)
            case "remove" if selected:
                members -= set(selected)
            case "remove":
                # To the RFC this path means everyone. Entra ID lists whom it means.
                members -= set(members) if value is None else _ids(value)
            case _:
                raise Invalid.field("op", "must be add, remove or replace")
    return members


def _ids(value: Any) -> set[str]:
    entries = value if isinstance(value, list) else [value]
    ids = [get(entry, "value") if isinstance(entry, dict) else None for entry in entries]
    if not all(isinstance(id, str) for id in ids):
        raise Invalid.field("members", "each must be an object whose `value` is a user's id")
    return set(map(str, ids))
