"""A dry run as CSV, since its page lists only the first few people."""

from collections.abc import Iterable, Iterator

from fastapi import Response

from api.console.visits import PersonVisit
from api.downloads import csv_download
from ntf.approvals.setup.previews import DryRun
from ntf.directory import names
from ntf.formats.spreadsheets import to_csv

_COLUMNS = ("finding", "person", "name", "step", "approvers", "approvers_today", "reason")


def people_named(trial: DryRun, limit: int | None = None) -> Iterator[str]:
    """Everyone in the first `limit` rows of each list."""
    for finding in trial.blocked[:limit] + trial.fallback[:limit]:
        yield from (finding.person, *finding.approvers)
    for change in trial.changed[:limit]:
        yield from (change.person, *(p for step in change.before + change.after for p in step))


async def download(visit: PersonVisit, key: str, trial: DryRun) -> Response:
    async with visit.tx() as tx:
        visit.names |= await names.names_of(tx, people_named(trial))
    return csv_download(f"{key}-dry-run", _lines(visit, trial))


def _lines(visit: PersonVisit, trial: DryRun) -> Iterator[str]:
    def route(steps: Iterable[list[str]]) -> str:
        return " > ".join(", ".join(map(visit.name, step)) or "(nobody)" for step in steps)

    yield to_csv([_COLUMNS])
    for kind, findings in (("blocked", trial.blocked), ("fallback", trial.fallback)):
        yield to_csv(
            (kind, f.person, visit.name(f.person), f.step, route([f.approvers]), None, f.reason)
            for f in findings
        )
    yield to_csv(
        ("changed", c.person, visit.name(c.person), None, route(c.after), route(c.before), None)
        for c in trial.changed
    )
