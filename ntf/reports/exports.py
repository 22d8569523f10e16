"""Reports as CSV."""

from collections.abc import AsyncIterator, Iterator

from ntf.access.permissions import Caller, Permission
from ntf.db import Database
from ntf.formats.spreadsheets import to_csv
from ntf.reports.ageing import Ageing
from ntf.reports.automatic import (
    AutomaticDecision,
    AutomaticDecisions,
    AutomaticFilter,
    decision_rows,
)
from ntf.reports.deliveries import DeliveryHealth, WebhookHealth
from ntf.reports.turnaround import Turnaround

Summary = Turnaround | Ageing | DeliveryHealth | WebhookHealth

_CHUNK = 5000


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


def decisions_csv(db: Database, caller: Caller, where: AutomaticFilter) -> AsyncIterator[str]:
    """Every match, not one page. A refusal is raised here, before the answer has begun."""
    caller.require(Permission.REPORT_READ)

    async def chunks() -> AsyncIterator[str]:
        yield to_csv([list(AutomaticDecision.model_fields)])
        cursor = None
        while True:
            chunk = where.model_copy(update={"limit": _CHUNK, "cursor": cursor})
            async with db.tenant(caller.tenant) as tx:
                page = await decision_rows(tx, caller, chunk)
            yield to_csv(row[:-1] for row in page.items)
            if not (cursor := page.next_cursor):
                return

    return chunks()
