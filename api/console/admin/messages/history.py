"""What was asked for, what was sent, and what was parked. Never the wording or an address."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from fastapi import APIRouter, Response

from api.console.visits import Visit
from ntf.channels.models import SuppressionFilter
from ntf.channels.provider import Channel
from ntf.channels.recipients.reach import Unreachable
from ntf.channels.recipients.suppressions import list_suppressions
from ntf.deliveries import history
from ntf.deliveries.cures import cure_for
from ntf.deliveries.models import HistoryFilter
from ntf.notices.centre.omissions import OmissionFilter, list_omissions
from ntf.notices.intake import requests
from ntf.notices.types import catalog
from ntf.paging import Paging
from ntf.submissions import parked

router = APIRouter(prefix="/admin/history")

PAGE = "/console/admin/history"


@router.get("")
async def list_deliveries(visit: Visit) -> Response:
    where = visit.query(HistoryFilter)
    page = await visit.call(history.list_deliveries, where)
    omitted = []
    if where.person_id and not where.cursor:
        omitted = (await visit.call(list_omissions, visit.query(OmissionFilter))).items
    return await visit.render(
        "admin/history/deliveries.html",
        [where.person_id, *(delivery.person_id for delivery in page.items)],
        page=page,
        person=where.person_id,
        omitted=omitted,
        cure_for=cure_for,
        labels=await _labels(visit, [*page.items, *omitted]),
    )


@router.get("/deliveries/{id}")
async def show_delivery(visit: Visit, id: UUID) -> Response:
    found = await visit.call(history.get_delivery, id)
    stopped = []
    if found.obstacle == Unreachable.SUPPRESSED:
        theirs = SuppressionFilter(channel=Channel(found.channel), person_id=found.person_id)
        stopped = (await visit.call(list_suppressions, theirs)).items
    return await visit.render(
        "admin/history/delivery.html",
        [found.person_id],
        delivery=found,
        stopped=stopped,
        cure_for=cure_for,
        labels=await _labels(visit, [found]),
    )


@router.get("/requests")
async def list_requests(visit: Visit) -> Response:
    page = await visit.call(requests.list_requests, visit.query(requests.RequestFilter))
    return await visit.render(
        "admin/history/requests.html", page=page, labels=await _labels(visit, page.items)
    )


@router.get("/requests/{id}")
async def show_request(visit: Visit, id: UUID) -> Response:
    found = await visit.call(requests.get_request, id)
    people = [notice.recipient for notice in found.notices] + [p.person for p in found.problems]
    return await visit.render(
        "admin/history/request.html", people, found=found, labels=await _labels(visit, [found])
    )


@router.post("/requests/{id}/replay")
async def replay_request(visit: Visit, id: UUID) -> Response:
    await visit.call(requests.replay, id)
    return _queued(visit, f"{PAGE}/requests/{id}", 1)


@router.get("/parked")
async def list_parked(visit: Visit) -> Response:
    page = await visit.call(parked.list_parked, visit.query(Paging))
    return await visit.render("admin/history/parked.html", page=page)


@router.post("/parked/replay")
async def replay_parked(visit: Visit, id: UUID | None = None) -> Response:
    return _queued(visit, f"{PAGE}/parked", (await visit.call(parked.replay, id)).replayed)


async def _labels(visit: Visit, items: Iterable[Any]) -> dict[str, str]:
    """Of their notice types. A request may name one that does not exist."""
    async with visit.tx() as tx:
        found = await catalog.load(tx, {item.type for item in items if item.type})
    return {key: visit.translate(entry.type.label or key) for key, entry in found.items()}


def _queued(visit: Visit, page: str, count: int) -> Response:
    return visit.redirect(page, visit.gettext("Queued again: %(count)s.", count=count))
