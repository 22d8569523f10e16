"""The audit log's page."""

from collections.abc import Sequence

from fastapi import APIRouter, Response
from pydantic import BaseModel

from api.console.admin.audit.entries import Reader, people_in
from api.console.admin.audit.sentences import KINDS
from api.console.visits import PersonVisit, Visit
from ntf.access import audit
from ntf.approvals.delegations.models import Day
from ntf.approvals.rules.delegation import whole_days
from ntf.approvals.setup import request_types
from ntf.directory import names
from ntf.directory.queries import declared_fields
from ntf.notices.types import catalog

router = APIRouter(prefix="/admin/audit")


class Days(BaseModel):
    starts_on: Day | None = None
    ends_on: Day | None = None


@router.get("")
async def show(visit: Visit) -> Response:
    days, zone = visit.query(Days), visit.formats.zone
    since = days.starts_on and whole_days(days.starts_on, days.starts_on, zone)[0]
    until = days.ends_on and whole_days(days.ends_on, days.ends_on, zone)[1]
    filters = visit.query(audit.AuditFilter, since=since, until=until)
    page = await visit.call(audit.list_entries, filters)
    return await visit.render(
        "admin/settings/audit.html",
        people=[filters.actor, filters.person, *(p for e in page.items for p in people_in(e))],
        page=page,
        kinds=[(actions, visit.translate(label)) for actions, label in KINDS.items()],
        reader=await _reader(visit, page.items),
    )


async def _reader(visit: PersonVisit, entries: Sequence[audit.AuditEntry]) -> Reader:
    hosts = {}
    async with visit.tx() as tx:
        types = await request_types.all_types(tx)
        notices = await catalog.load(tx, await catalog.all_keys(tx))
        named = {
            "department": await names.department_names(tx),
            "project": await names.project_names(tx),
            "person_field": {key: one.label for key, one in (await declared_fields(tx)).items()},
        }
        # From the log itself, since the endpoint may be gone, or not the reader's to see.
        for id in {e.target for e in entries if e.action in ("webhook.replayed", "webhook.pruned")}:
            saved = audit.AuditFilter(action="webhook.created,webhook.changed", target=id, limit=1)
            for latest in (await audit.list_entries(tx, visit.caller, saved)).items:
                hosts[id] = latest.details["host"]
    return Reader(
        visit,
        {type.key: type.label for type in types},
        {key: visit.translate(entry.type.label or key) for key, entry in notices.items()},
        hosts,
        named,
    )
