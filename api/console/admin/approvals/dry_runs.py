"""A dry run as CSV, since its page lists only the first few people."""

from collections.abc import Iterable, Iterator

from fastapi import Response

from api.console.visits import PersonVisit
from api.downloads import csv_download
from ntf.approvals.setup.previews import DryRun
from ntf.directory import names
from ntf.formats.spreadsheets import to_csv

_COLUMNS = ("finding", "person", "name", "step", "approvers", "approvers_today", "reason")


def people_named(outcome: DryRun, limit: int | None = None) -> Iterator[str]:
    """Everyone in the first `limit` rows of each list."""
    for finding in outcome.blocked[:limit] + outcome.fallback[:limit]:
        yield from (finding.person, *finding.approvers)
    yield from (refusal.person for refusal in outcome.refused[:limit])
    for change in outcome.changed[:limit]:
        yield from (change.person, *(p for step in change.before + change.after for p in step))


async def download(visit: PersonVisit, key: str, outcome: DryRun) -> Response:
    async with visit.tx() as tx:
        visit.names |= await names.names_of(tx, people_named(outcome))
    return csv_download(f"{key}-dry-run", _lines(visit, outcome))


def _lines(visit: PersonVisit, outcome: DryRun) -> Iterator[str]:
    def route(steps: Iterable[list[str]]) -> str:
        return " > ".join(", ".join(map(visit.name, step)) or "(nobody)" for step in steps)

    def today(steps: Iterable[list[str]]) -> str:
        return "(refused)" if outcome.refused_today else route(steps)

    yield to_csv([_COLUMNS])
    yield to_csv(
        ("refused", r.person, visit.name(r.person), None, None, None, r.reason)
        for r in outcome.refused
    )
    for kind, findings in (("blocked", outcome.blocked), ("fallback", outcome.fallback)):
        yield to_csv(
            (kind, f.person, visit.name(f.person), f.step, route([f.approvers]), None, f.reason)
            for f in findings
        )
    yield to_csv(
        ("changed", c.person, visit.name(c.person), None, route(c.after), today(c.before), None)
        for c in outcome.changed
    )
