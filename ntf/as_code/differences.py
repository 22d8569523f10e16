"""How two states of a configuration differ, in the lines that an export would have. Pure."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from ntf.as_code.documents import Documents
from ntf.formats.yaml_text import as_yaml

_CONTEXT = 2


def differences(before: Documents, after: Documents) -> dict[str, str]:
    """By name, for each document that differs."""
    found = {}
    for name in sorted({*before, *after}):
        old, new = before.get(name), after.get(name)
        # Writing YAML is slow, and `==` would overlook the order of a form's fields.
        if repr(old) != repr(new) and (lines := list(_excerpt(_signed(_lines(old), _lines(new))))):
            found[name] = "\n".join(lines)
    return found


def _lines(document: object) -> list[str]:
    return as_yaml(document).splitlines() if document else []


def _signed(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    for tag, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        yield from ((" " if tag == "equal" else "-", line) for line in old[i:j])
        if tag != "equal":
            yield from (("+", line) for line in new[k:m])


def _excerpt(signed: Iterator[tuple[str, str]]) -> Iterator[str]:
    """Each change with its neighbours, and the keys that it stands under."""
    lines = list(signed)
    shown: set[int] = set()
    above: dict[int, int] = {}  # By indent, the line that the present one is inside.
    for at, (sign, line) in enumerate(lines):
        if line:
            indent = len(line) - len(line.lstrip(" "))
            above = {depth: n for depth, n in above.items() if depth < indent} | {indent: at}
        if sign != " ":
            shown.update(above.values(), range(at - _CONTEXT, at + _CONTEXT + 1))
    for at, (sign, line) in enumerate(lines):
        if at in shown:
            yield f"{sign} {line}".rstrip()
        elif at - 1 in shown and at < max(shown):
            yield "  ..."
