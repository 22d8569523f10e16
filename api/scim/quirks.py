"""Rewrites what Entra ID and Okta send into what the RFCs say, and the library reads. Pure."""

import re
from collections.abc import Iterator
from typing import Any

from ntf.directory.scim.mapping import ENTERPRISE
from ntf.errors import Invalid

MAX_OPERATIONS = 1000
MAX_ENTRIES = 50
MAX_FILTER = 1000
MAX_BRACKETS = 30

Operation = dict[str, Any]

_MANAGER = f"{ENTERPRISE}:manager"
# Sent without their schema, these would be unknown, and so dropped in silence.
_UNQUALIFIED = re.compile(
    r"(manager|department|employeeNumber|costCenter|organization|division)(\.\w+)?", re.IGNORECASE
)
_CORE = re.compile(r"^urn:ietf:params:scim:schemas:core:2\.0:(User|Group):", re.IGNORECASE)
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_IN_A_FILTER = re.compile(
    rf"{_QUOTED}"
    rf"|\]\.(?P<inside>\w+ +\w+ +{_QUOTED})"
    rf"|(?<![\w:.])(?:{re.escape(ENTERPRISE)}:)?(?P<manager>manager)(?= +eq )"
    rf"|(?<![\w:.])(?P<unqualified>{_UNQUALIFIED.pattern})(?= )",
    re.IGNORECASE,
)


def get(sent: dict[str, Any], name: str) -> Any:
    """SCIM's names match in any letter case."""
    return next((value for key, value in sent.items() if key.lower() == name.lower()), None)


def user(sent: Any) -> Any:
    """A whole user, whose manager becomes an object."""
    if not isinstance(sent, dict):
        return sent
    _check_entries(*sent.values())
    enterprise = get(sent, ENTERPRISE) or {}
    if not isinstance(enterprise, dict):
        return sent
    strays = {k: v for k, v in sent.items() if v is not None and _UNQUALIFIED.fullmatch(k)}
    enterprise = {
        name: _manager(value) if name.lower() == "manager" else value
        for name, value in (strays | enterprise).items()
    }
    rest = {name: value for name, value in sent.items() if name.lower() != ENTERPRISE.lower()}
    return rest | {ENTERPRISE: enterprise} if enterprise else rest


def operations(patch: Any) -> list[Operation]:
    """Each with an `op` in small letters, and with a path wherever it can have one."""
    sent = get(patch, "Operations") if isinstance(patch, dict) else None
    if not (sent and isinstance(sent, list) and all(isinstance(one, dict) for one in sent)):
        raise Invalid.field("Operations", "must be a list of operations", code="invalid_json")
    found = [
        operation
        for one in sent
        for operation in _split(str(get(one, "op")).lower(), get(one, "path") or "", one)
    ]
    if len(found) > MAX_OPERATIONS:
        raise Invalid.field("Operations", f"is over the limit of {MAX_OPERATIONS:,}")
    return found


def for_user(operation: Operation) -> Operation:
    op, path = operation["op"], operation.get("path") or ""
    _check_entries(operation.get("value"))
    if _UNQUALIFIED.fullmatch(path):
        path = f"{ENTERPRISE}:{path}"
    is_manager = path.lower() == _MANAGER.lower()
    if is_manager and "value" in operation:
        operation = operation | {"value": _manager(operation["value"])}
    value = operation.get("value", "")
    # Objects choose which entries to remove. Anything else repeats the value that is to go.
    removes = op == "remove" and (is_manager or not isinstance(value, list | dict))
    if path and (removes or (op in ("add", "replace") and value is None)):
        return {"op": "remove", "path": path}
    return operation | {"path": path} if path else operation


def filter(text: str) -> str:
    """For `emails[type eq "work"].value eq "…"` and `manager eq "…"`."""
    if len(text) > MAX_FILTER:
        raise Invalid.field("filter", f"is over the limit of {MAX_FILTER:,} characters")
    _check_brackets("filter", text)

    def standard(found: re.Match[str]) -> str:
        if found["inside"]:
            return f" and {found['inside']}]"
        if found["manager"]:
            return f"{_MANAGER}.value"
        return f"{ENTERPRISE}:{found[0]}" if found["unqualified"] else found[0]

    return _IN_A_FILTER.sub(standard, text)


def _split(op: str, path: Any, sent: Operation) -> Iterator[Operation]:
    if not isinstance(path, str) or len(path) > MAX_FILTER:
        raise Invalid.field("path", f"must be text of at most {MAX_FILTER:,} characters")
    _check_brackets("path", path)
    value = get(sent, "value")
    if op != "remove" and isinstance(value, dict) and path.lower() in ("", ENTERPRISE.lower()):
        for name, part in value.items():
            # Okta repeats the id beside a group's new name.
            if name and name.lower() not in ("id", "meta", "schemas"):
                yield from _split(op, f"{path}:{name}" if path else name, {"value": part})
    else:
        given = {"value": value} if "value" in map(str.lower, sent) else {}
        yield {"op": op, **({"path": _CORE.sub("", path)} if path else {}), **given}


def _manager(sent: Any) -> Any:
    """Entra ID sends a bare id or a list of one, and an empty text for nobody."""
    if isinstance(sent, list) and len(sent) <= 1:
        sent = sent[0] if sent else None
    if isinstance(sent, dict):
        sent = get(sent, "value")
    return None if sent in (None, "") else {"value": sent}


def _check_brackets(field: str, text: str) -> None:
    """The library recurses for each."""
    if text.count("(") > MAX_BRACKETS:
        raise Invalid.field(field, f"is over the limit of {MAX_BRACKETS} brackets")


def _check_entries(*values: Any) -> None:
    if any(isinstance(value, list) and len(value) > MAX_ENTRIES for value in values):
        raise Invalid(f"An attribute of a user is over the limit of {MAX_ENTRIES} values.")
