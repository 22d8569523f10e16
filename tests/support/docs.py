"""The examples in the manual, so that tests can run them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def examples(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def defined_by(source):
    names = {}
    exec(source, names)
    return names
