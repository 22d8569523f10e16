"""Finds every text that a screen can show. `python -m tests.console.texts hi` prints what a
language lacks, ready to paste into a bundle.
"""

import ast
import json
import re
import sys

from babel.messages.extract import extract_from_dir

from api.console.language import BUNDLES, translations
from ntf.channels.accounts.setup import provider_kinds
from ntf.notices.types.catalog import shipped_types

ROOT = BUNDLES.parents[2]
PLACEHOLDER = re.compile(r"%\(\w+\)[sr]|%")
# Only programs and operators read what these say.
NOT_ON_SCREEN = (
    "ntf/access/idempotency.py",
    "ntf/approvals/testing/",
    "ntf/as_code/",
    "ntf/channels/accounts/lookup.py",
    "ntf/channels/provider.py",
    "ntf/channels/providers/ses.py",
    "ntf/channels/reports.py",
    "ntf/chat/deciding.py",
    "ntf/config.py",
    "ntf/db/migrat",
    "ntf/directory/scim/users.py",
    "ntf/secrets/check.py",
    "ntf/secrets/rotation.py",
    "ntf/formats/",
    "ntf/notices/planning/",
    "ntf/notices/types/definitions.py",
    "ntf/observability/",
    "ntf/submissions/producers.py",
    "ntf/temporal.py",
    "ntf/tenants/",
)
_MARKS = {"Phrase", "N_", "gettext"}
_REFUSALS = {
    *("Conflict", "Forbidden", "Invalid", "NotFound", "NtfError", "RateLimited", "SignInFailed"),
    *("Stale", "TaskClosed", "TooLarge", "Unavailable", "ValueError", "field"),
    *("Fault", "TemplateError", "Unusable"),
}


def messages_in(source):
    """The literals that are marked, raised or given as a reason, there or through a variable."""
    nodes = list(ast.walk(ast.parse(source)))
    assigned = [node for node in nodes if isinstance(node, ast.Assign)]

    def literals(node):
        if isinstance(node, ast.IfExp):
            return literals(node.body) + literals(node.orelse)
        if isinstance(node, ast.Name):
            above = [
                one
                for one in assigned
                if getattr(one.targets[0], "id", None) == node.id and one.end_lineno < node.lineno
                if one.col_offset == 0 or node.lineno - one.end_lineno < 4
            ]
            return literals(max(above, key=lambda one: one.lineno).value) if above else []
        is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
        return [node] if is_text or isinstance(node, ast.JoinedStr) else []

    for call in (node for node in nodes if isinstance(node, ast.Call)):
        name = getattr(call.func, "id", None) or getattr(call.func, "attr", None)
        if name in _MARKS | _REFUSALS and len(call.args) == (
            2 if name in ("field", "Fault") else 1
        ):
            yield from literals(call.args[-1])
        if name == "add" and len(call.args) == 3:  # A fault in a row of an imported file.
            yield from (*literals(call.args[0]), *literals(call.args[2]))
        if name in ("record", "Verdict"):
            for keyword in call.keywords:
                yield from literals(keyword.value) if keyword.arg == "reason" else ()


def find():
    """Each text with where it is, and the places where an f-string hides one."""
    texts, hidden = {}, []
    for file in sorted([*ROOT.glob("ntf/**/*.py"), *ROOT.glob("api/console/**/*.py")]):
        path = str(file.relative_to(ROOT))
        for node in () if path.startswith(NOT_ON_SCREEN) else messages_in(file.read_text()):
            if isinstance(node, ast.JoinedStr):
                fixed = (part.value for part in node.values if isinstance(part, ast.Constant))
                hidden += [f"{path}:{node.lineno}"] if any(map(_has_words, fixed)) else []
            elif _has_words(node.value):
                texts[node.value] = path
    for path, _, text, *_ in extract_from_dir(BUNDLES.parent, [("**.html", "jinja2")]):
        texts[text] = path
    return texts | dict(_declared()), hidden


def _declared():
    """What screens show from data that ships with NTF."""
    for type in shipped_types().values():
        yield type.label, "definitions/notices"
    for kind in provider_kinds():
        for key, setting in kind.settings_schema["properties"].items():
            for text in filter(None, (setting.get("title", key), setting.get("description"))):
                yield text, "ntf/channels/providers"


def _has_words(template):
    return any(letter.isalpha() for letter in PLACEHOLDER.sub("", template))


def missing(language, texts):
    catalog = translations(language)._catalog
    return {text: path for text, path in texts.items() if text not in catalog}


if __name__ == "__main__":
    texts, hidden = find()
    for place in hidden:
        print(f"# {place}: write this f-string as a Phrase")
    for text, path in missing(sys.argv[1], texts).items():
        print(f'\n#: {path}\nmsgid {json.dumps(text, ensure_ascii=False)}\nmsgstr ""')
