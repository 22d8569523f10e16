"""The printable record of one request."""

from dataclasses import dataclass
from uuid import UUID

from babel.dates import format_datetime
from fastapi import APIRouter, Response

from api.console import request_details
from api.console.context_fields import Schema, fields_of
from api.console.request_details import Fact
from api.console.visits import PersonVisit, Visit
from ntf.approvals.models import InstanceView, TimelineEntry
from ntf.approvals.reading.readers import readers_of
from ntf.approvals.rules.state import Kind
from ntf.attachments.models import Attached
from ntf.attachments.reading import files_of
from ntf.directory.names import names_of

router = APIRouter(prefix="/admin/audit/requests")

_DECISIONS = (Kind.APPROVED, Kind.KEPT, Kind.REJECTED, Kind.SENT_BACK)


@dataclass(frozen=True)
class Revision:
    begun: TimelineEntry
    title: str | None
    facts: list[Fact]  # Compared with the revision before.
    decisions: list[TimelineEntry]
    files: list[Attached]


@router.get("/{id}")
async def show(visit: Visit, id: UUID) -> Response:
    async with visit.tx() as tx:
        readers = await readers_of(tx, visit.caller, id)
        shown = await request_details.load_details(visit, tx, visit.caller, id)
        files = await files_of(tx, visit.caller, id)
        schema = await request_details.schema_of(tx, shown.type)
        contexts = filter(None, (entry.context for entry in shown.instance.timeline))
        named = [who for one in contexts for who in request_details.people_named(schema, one)]
        visit.names |= await names_of(tx, named)
    formats = visit.formats
    return await visit.render(
        "admin/audit/record.html",
        people=[*(one.person for one in readers.readers), *(file.uploader for file in files)],
        shown=shown,
        instance=shown.instance,
        revisions=_revisions(visit, schema, shown.instance, files),
        readers=readers,
        # Paper is read in another year, and has no tooltip for the zone.
        stamp=lambda at: format_datetime(at, "medium", formats.zone, formats.locale),
    )


def _revisions(
    visit: PersonVisit, schema: Schema, instance: InstanceView, files: list[Attached]
) -> list[Revision]:
    begun = [entry for entry in instance.timeline if entry.kind in (Kind.STARTED, Kind.REVISED)]
    revisions = []
    for index, entry in enumerate(begun):
        now, before = entry.context or {}, begun[max(index - 1, 0)].context or {}
        fields = fields_of(schema, now, before)
        facts = [request_details.fact_of(visit, field, now, before) for field in fields]
        replaced = (one.former_title for one in begun[index + 1 :] if one.former_title is not None)
        own = [one for one in instance.timeline if one.revision == entry.revision]
        revisions.append(
            Revision(
                entry,
                next(replaced, instance.title),
                [fact for fact in facts if fact.text or fact.was],
                [one for one in own if one.kind in _DECISIONS],
                [file for file in files if file.revision == entry.revision],
            )
        )
    return revisions
