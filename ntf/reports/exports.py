"""Reports as CSV."""

from collections.abc import AsyncIterator, Iterator

from pydantic import BaseModel

from ntf.access.permissions import Caller, Permission
from ntf.db import Database
from ntf.formats.spreadsheets import to_csv
from ntf.reports.ageing import Ageing, Backlog
from ntf.reports.automatic import AutomaticDecision, AutomaticFilter, decision_rows
from ntf.reports.deliveries import DeliveryHealth, Messages, Posts, WebhookHealth
from ntf.reports.turnaround import Turnaround, Wait

Summary = Turnaround | Ageing | DeliveryHealth | WebhookHealth

_ROW_OF: dict[type[Summary], type[BaseModel]] = {
    Turnaround: Wait,
    Ageing: Backlog,
    DeliveryHealth: Messages,
    WebhookHealth: Posts,
}
_CHUNK = 5000


def summary_csv(report: Summary) -> Iterator[str]:
    """One table, whose `group` column says what each row's `key` is: a type, a day, and so on."""
    row_type = _ROW_OF[type(report)]
    yield to_csv([["group", *row_type.model_fields]])
    for name, part in report:
        rows = [row for row in (part if type(part) is list else [part]) if type(row) is row_type]
        yield to_csv([name.removeprefix("by_"), *vars(row).values()] for row in rows)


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
