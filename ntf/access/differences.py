"""Old and new values, as the audit log keeps them. Pure."""

from collections.abc import Mapping
from typing import Any


def difference(before: Mapping[str, Any] | None, after: Mapping[str, Any]) -> dict[str, Any]:
    """The details for values that changed. They keep their names, by which erasure finds ids."""
    if before is None:
        given = {name: value for name, value in after.items() if value not in (None, [], ())}
        return {"after": given} if given else {}
    changed = {name: value for name, value in after.items() if value != before.get(name)}
    was = {name: before.get(name) for name in changed}
    return {"before": was, "after": changed} if changed else {}
