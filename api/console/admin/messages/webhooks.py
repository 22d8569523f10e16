"""Webhook endpoints, their secrets, and their deliveries."""

from datetime import UTC, datetime, time
from functools import partial
from typing import Any
from uuid import UUID

from fastapi import APIRouter, Response
from pydantic_core import to_json

from api.console.posting.editing import editing
from api.console.visits import PersonVisit, Visit
from ntf import editables
from ntf.errors import Invalid
from ntf.outbox.event_types import EVENT_TYPES, unknown_events
from ntf.paging import Paging
from ntf.reports.periods import FIRST_DAY, Day
from ntf.values import Model
from ntf.webhooks import endpoints, history
from ntf.webhooks.models import (
    DeliveryFilter,
    Endpoint,
    EndpointChange,
    NewEndpoint,
    Replay,
    Rotation,
)

router = APIRouter(prefix="/admin/webhooks")

PAGE = "/console/admin/webhooks"


class ReplayFrom(Model):
    day: Day = FIRST_DAY
    only_failed: bool = True


def _initial(endpoint: Endpoint) -> dict[str, Any]:
    """NTF's own events are ticked. Prefixes and modules' events are typed."""
    ticked = [type for type in endpoint.event_types if type in EVENT_TYPES]
    typed = [type for type in endpoint.event_types if type not in EVENT_TYPES]
    return endpoint.model_dump() | {"_events": ticked, "event_types": "\n".join(typed)}


def _typed(visit: PersonVisit) -> dict[str, Any]:
    given = [*visit.form.all("_events[]"), visit.form.get("event_types").replace(",", " ")]
    types = list(dict.fromkeys(" ".join(given).split()))
    if not types:
        raise Invalid.field("event_types", "tick an event, or type one here")
    return {"event_types": types, "description": visit.form.get("description") or None}


@router.get("")
async def index(visit: Visit) -> Response:
    page = await visit.call(endpoints.list_endpoints, Paging())
    return await visit.render("admin/webhooks/list.html", endpoints=page.items, events=EVENT_TYPES)


@router.post("")
async def create(visit: Visit) -> Response:
    with visit.form.catching():
        new = visit.form.parse(NewEndpoint, **_typed(visit))
        made = await visit.call(partial(endpoints.create_endpoint, visit.runtime), new)
        return await _endpoint(visit, made.id, made.secret)
    return await index(visit)


@router.get("/dead-letters")
async def dead_letters(visit: Visit) -> Response:
    page = await visit.call(history.list_deliveries, None, visit.query(DeliveryFilter, dead=True))
    known = (await visit.call(endpoints.list_endpoints, Paging())).items
    by_id = {endpoint.id: endpoint for endpoint in known}
    return await visit.render("admin/webhooks/dead.html", page=page, endpoints=by_id)


async def _endpoint(visit: PersonVisit, id: UUID, secret: str | None = None) -> Response:
    """A secret is drawn in the answer to its POST, so that no cookie or address ever holds it."""
    endpoint = await visit.call(endpoints.get_endpoint, id)
    return await visit.render(
        "admin/webhooks/endpoint.html",
        endpoint=endpoint,
        events=EVENT_TYPES,
        warnings=unknown_events(endpoint.event_types),
        page=await visit.call(history.list_deliveries, id, visit.query(DeliveryFilter)),
        secret=secret,
        initial=_initial,
    )


@router.get("/{id}")
async def show(visit: Visit, id: UUID) -> Response:
    return await _endpoint(visit, id)


@router.post("/{id}")
async def change(visit: Visit, id: UUID) -> Response:
    with visit.form.catching():
        wanted = visit.form.parse(EndpointChange, **_typed(visit))
        async with editing(visit, editables.endpoint(id), _initial) as tx:
            await endpoints.change_endpoint(visit.runtime, tx, visit.caller, id, wanted)
        return visit.redirect(f"{PAGE}/{id}", visit.gettext("Saved."))
    return await _endpoint(visit, id)


@router.post("/{id}/delete")
async def delete(visit: Visit, id: UUID) -> Response:
    with visit.form.catching():
        async with editing(visit, editables.endpoint(id), _initial) as tx:
            await endpoints.delete_endpoint(tx, visit.caller, id)
        return visit.redirect(PAGE, visit.gettext("The endpoint is deleted."))
    return await _endpoint(visit, id)


@router.post("/{id}/test")
async def test(visit: Visit, id: UUID) -> Response:
    delivery = await visit.call(history.send_test, id)
    return visit.redirect(f"{PAGE}/{id}/deliveries/{delivery.id}")


@router.post("/{id}/rotate")
async def rotate(visit: Visit, id: UUID) -> Response:
    with visit.form.catching():
        rotation = visit.form.parse(Rotation)
        made = await visit.call(partial(endpoints.rotate_secret, visit.runtime), id, rotation)
        return await _endpoint(visit, id, made.secret)
    return await _endpoint(visit, id)


@router.post("/{id}/replay")
async def replay_since(visit: Visit, id: UUID) -> Response:
    with visit.form.catching():
        asked = visit.form.parse(ReplayFrom)
        since = datetime.combine(asked.day, time(), visit.formats.zone)
        return await _replay(visit, id, Replay(since=since, only_failed=asked.only_failed))
    return await _endpoint(visit, id)


@router.post("/{id}/resume")
async def resume(visit: Visit, id: UUID) -> Response:
    """Turns the endpoint on if it is off, and replays every dead letter, however old."""
    on = EndpointChange(enabled=True)
    await visit.call(partial(endpoints.change_endpoint, visit.runtime), id, on)
    return await _replay(visit, id, Replay(since=datetime.combine(FIRST_DAY, time(), UTC)))


@router.get("/{id}/deliveries/{delivery_id}")
async def show_delivery(visit: Visit, id: UUID, delivery_id: UUID) -> Response:
    delivery = await visit.call(history.get_delivery, id, delivery_id)
    return await visit.render(
        "admin/webhooks/delivery.html",
        endpoint=await visit.call(endpoints.get_endpoint, id),
        delivery=delivery,
        payload=delivery.payload and to_json(delivery.payload, indent=2).decode(),
    )


@router.post("/{id}/deliveries/{delivery_id}/replay")
async def replay_one(visit: Visit, id: UUID, delivery_id: UUID) -> Response:
    return await _replay(visit, id, Replay(delivery_id=delivery_id))


async def _replay(visit: PersonVisit, id: UUID, what: Replay) -> Response:
    count = (await visit.call(history.replay, id, what)).replayed
    return visit.redirect(f"{PAGE}/{id}", visit.gettext("Queued again: %(count)s.", count=count))
