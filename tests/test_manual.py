"""The manual's links lead somewhere, its index leads to every page, and its data model is whole."""

import importlib
import re

import pytest

from ntf.db.base import metadata
from tests.support.docs import ROOT

INDEX = ROOT / "docs/README.md"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def links(page):
    for found in re.findall(r'\]\(([^)\s]+)\)|src="([^"]+)"', prose(page)):
        path, _, anchor = "".join(found).partition("#")
        if "://" not in path:
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    plain = (re.sub(r"\]\(.*?\)|[^\w\- ]", "", heading.lower()) for heading in headings)
    return {heading.replace(" ", "-") for heading in plain}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_file_and_a_heading(page):
    broken = [
        f"{target.relative_to(ROOT)}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    listed = {target for target, _ in links(INDEX)}
    assert sorted(set(PAGES[1:]) - listed - {INDEX}) == []


def test_the_data_model_describes_exactly_the_tables_of_the_schema():
    for file in ROOT.glob("ntf/**/tables.py"):
        importlib.import_module(".".join(file.relative_to(ROOT).with_suffix("").parts))
    declared = {table.name for table in metadata.tables.values()} | {"alembic_version"}

    page = prose(ROOT / "docs/reference/data-model.md")
    first_cells = re.findall(r"^\|([^|]+)\| \w.+\|$", page, re.MULTILINE)

    assert set(re.findall(r"`(\w+)`", "".join(first_cells))) == declared
