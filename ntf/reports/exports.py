"""Reports as CSV."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from ntf.access.permissions import Caller, Permission
from ntf.db import Database, Tx
from ntf.formats.spreadsheets import to_csv
from ntf.paging import Page
from ntf.reports.ageing import Ageing
from ntf.reports.automatic import (
    AutomaticDecision,
    AutomaticDecisions,
    AutomaticFilter,
    decision_rows,
)
from ntf.reports.decisions import Decision, DecisionFilter, Decisions
from ntf.reports.deliveries import DeliveryHealth, WebhookHealth
from ntf.reports.entries import EntryFilter
from ntf.reports.turnaround import Turnaround

Summary = Turnaround | Ageing | DeliveryHealth | WebhookHealth

F = TypeVar("F", bound=EntryFilter)
D = TypeVar("D", bound=DecisionFilter)
P = TypeVar("P", bound=Page[Any])

_CHUNK = 5000
_CHUNK_WITH_CONTEXTS = 500


def summary_csv(report: Summary) -> Iterator[str]:
    """One table, whose `group` column says what each row's `key` is: a type, a day, and so on."""
    # Figures of the whole report, such as the count of stuck requests, join the overall row.
    loose = {name: part for name, part in report if isinstance(part, int)}
    rows = [{"group": "overall", **vars(report.overall), **loose}]
    for name, part in report:
        if name.startswith("by_"):
            rows += [{"group": name.removeprefix("by_"), **vars(row)} for row in part]
    if isinstance(report, DeliveryHealth):
        rows[0]["channel"] = None
        rows += [
            {"group": "reason", "key": row.reason, "failed": row.count, "channel": row.channel}
            for row in report.failure_reasons
        ]
    yield to_csv([list(rows[0])])
    yield to_csv([row.get(column) for column in rows[0]] for row in rows)


def decision_totals_csv(report: AutomaticDecisions) -> Iterator[str]:
    """The same layout, with a column for each cause."""
    yield to_csv([["group", "key", *report.by_cause], ["overall", None, *report.by_cause.values()]])
    yield to_csv(
        ["day", str(day), *(counts.get(cause, 0) for cause in report.by_cause)]
        for day, counts in report.by_day.items()
    )


def automatic_csv(db: Database, caller: Caller, where: AutomaticFilter) -> AsyncIterator[str]:
    def rows(page: Page[Any]) -> Iterable[Sequence[object]]:
        return (row[:-1] for row in page.items)

    where = where.model_copy(update={"limit": _CHUNK})
    return _every_page(db, caller, decision_rows, where, list(AutomaticDecision.model_fields), rows)


def decisions_csv(
    db: Database, caller: Caller, report: Callable[[Tx, Caller, D], Awaitable[Decisions]], where: D
) -> AsyncIterator[str]:
    def rows(page: Decisions) -> Iterator[Sequence[object]]:
        for item in page.items:
            yield list((dict(item) | {"exceptions": " ".join(item.exceptions)}).values())

    where = where.model_copy(update={"limit": _CHUNK_WITH_CONTEXTS})
    return _every_page(db, caller, report, where, list(Decision.model_fields), rows)


def _every_page(
    db: Database,
    caller: Caller,
    report: Callable[[Tx, Caller, F], Awaitable[P]],
    where: F,
    columns: list[str],
    rows: Callable[[P], Iterable[Sequence[object]]],
) -> AsyncIterator[str]:
    """A transaction for each page. A refusal is raised here, before the answer has begun."""
    caller.require(Permission.REPORT_READ)

    async def chunks() -> AsyncIterator[str]:
        yield to_csv([columns])
        cursor = None
        while True:
            async with db.tenant(caller.tenant) as tx:
                page = await report(tx, caller, where.model_copy(update={"cursor": cursor}))
            yield to_csv(rows(page))
            if not (cursor := page.next_cursor):
                return

    return chunks()
