"""Submitting and cancelling requests, reading what became of them, and replaying them."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel

from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.db.base import Json
from ntf.db.engine import Row
from ntf.errors import Conflict, NotFound
from ntf.notices.centre import explanations, items
from ntf.notices.centre.explanations import ChannelExplanation
from ntf.notices.intake.submitted import OUTBOX_KIND
from ntf.notices.models import REPLAYABLE, CancelRequest, NoticeRequest, Outcome
from ntf.notices.planning import planner
from ntf.notices.tables import notice_requests as requests
from ntf.notices.tables import notices
from ntf.outbox.tables import outbox
from ntf.paging import Page, Paging
from ntf.phrases import Phrase
from ntf.values import Text

_SUBMIT = sa.text(
    "SELECT id, duplicate FROM ntf.submit_notification(:service, :kind, :body)"
).bindparams(sa.bindparam("body", type_=Json))

# FAILED is read from the outbox, so it is right whoever parks or replays the entry.
_PARKED = (
    sa.select(sa.func.coalesce(outbox.c.error, "unknown"))
    .where(outbox.c.id == requests.c.id, outbox.c.status == "PARKED")
    .scalar_subquery()
)
_FAILURE = sa.case((requests.c.outcome == "PENDING", _PARKED))
_OUTCOME = sa.case((_FAILURE.is_not(None), "FAILED"), else_=requests.c.outcome)
_HISTORY = sa.select(
    *requests.c["id", "service", "kind", "repeat_key", "type", "problems", "notice_ids"],
    *requests.c["created_at", "settles_at"],
    sa.func.left(requests.c.body["correlation_id"].astext, 200).label("correlation_id"),
    requests.c.body.is_not(None).label("kept"),
    _OUTCOME.label("outcome"),
    _FAILURE.label("failure"),
)


class Receipt(BaseModel):
    id: UUID
    duplicate: bool


class Problem(BaseModel):
    code: str
    message: str
    field: str | None = None
    person: str | None = None


class NoticeSummary(BaseModel):
    """No wording: producers and admins see how a notice fared, not what it says."""

    id: UUID
    recipient: str | None
    status: str
    folded: bool  # into a notice that an earlier request made
    channels: list[ChannelExplanation] | None = None  # when one request is read


class RequestView(BaseModel):
    id: UUID
    service: str
    kind: str
    repeat_key: str
    type: str | None
    correlation_id: str | None
    outcome: Outcome
    problems: list[Problem]
    notices: list[NoticeSummary]
    replayable: bool
    created_at: datetime
    settles_at: datetime | None


class RequestFilter(Paging):
    outcome: Outcome | None = None
    type: Text | None = None
    repeat_key: Text | None = None
    correlation_id: Text | None = None


async def submit(tx: Tx, caller: Caller, request: NoticeRequest | CancelRequest) -> Receipt:
    caller.require(Permission.NOTIFY)
    params = {
        "service": caller.service or caller.name,
        "kind": "cancel" if isinstance(request, CancelRequest) else "notification",
        "body": request.model_dump(exclude_unset=True),
    }
    return Receipt(**(await tx.one(_SUBMIT, params))._asdict())


async def list_requests(tx: Tx, caller: Caller, filter: RequestFilter) -> Page[RequestView]:
    query = _HISTORY.where(_visible_to(caller)).order_by(requests.c.id.desc())
    for name in ("outcome", "type", "repeat_key", "correlation_id"):
        if value := getattr(filter, name):
            query = query.where(_HISTORY.selected_columns[name] == value)
    if before := filter.cursor_id():
        query = query.where(requests.c.id < before)
    rows = await tx.all(query.limit(filter.limit + 1))
    return filter.page(await _views(tx, rows), lambda view: view.id)


async def get_request(tx: Tx, caller: Caller, id: UUID) -> RequestView:
    row = await tx.first(_HISTORY.where(_visible_to(caller), requests.c.id == id))
    if row is None:
        raise NotFound("There is no such notification request.")
    [view] = await _views(tx, [row])
    channels = await explanations.channels_of(tx, row.notice_ids)
    for notice in view.notices:
        notice.channels = channels.get(notice.id)
    return view


async def replay(tx: Tx, caller: Caller, id: UUID) -> RequestView:
    """Runs a request that told nobody again, once its type, audience or fault is mended."""
    await get_request(tx, caller, id)
    # The entry first and the lock second, as the relay takes them.
    await tx.execute(outbox.delete().where(outbox.c.id == id, outbox.c.status != "PENDING"))
    await planner.lock(tx)
    row = await tx.one(sa.select(requests).where(requests.c.id == id))
    queued = await tx.scalar(sa.select(outbox.c.id).where(outbox.c.id == id))
    if row.body is None:
        raise Conflict("This request's content was not kept.", code="not_replayable")
    if queued or row.outcome not in (*REPLAYABLE, "PENDING"):
        english = f"The request is {row.outcome}; only {', '.join(REPLAYABLE)} can be replayed."
        message = Phrase("Only a request that went wrong can be replayed.").in_api(english)
        raise Conflict(message, code="not_replayable")
    reset = {"outcome": "PENDING", "problems": []}
    await tx.execute(requests.update().where(requests.c.id == id), reset)
    entry = {"id": id, "kind": OUTBOX_KIND, "service": row.service, "body": {}}
    await tx.execute(outbox.insert(), entry)
    await audit.record(tx, caller, "notification_request.replayed", str(id))
    return await get_request(tx, caller, id)


def _visible_to(caller: Caller) -> sa.ColumnElement[bool]:
    if caller.can(Permission.TENANT_MANAGE):
        return sa.true()
    caller.require(Permission.NOTIFY)
    service = caller.service or caller.name
    from_its_events = requests.c.service.startswith(f"{service}/", autoescape=True)
    return (requests.c.service == service) | (requests.c.kind == "event") & from_its_events


async def _views(tx: Tx, rows: Sequence[Row]) -> list[RequestView]:
    ids = sa.literal([id for row in rows for id in row.notice_ids], sa.ARRAY(sa.Uuid))
    query = sa.select(*notices.c["id", "request_id", "recipient"], *items.STATUS_COLUMNS)
    found = {notice.id: notice for notice in await tx.all(query.where(notices.c.id == ids.any_()))}
    views = []
    for row in rows:
        failure = [{"code": "failed", "message": row.failure}] if row.failure else []
        summaries = [
            NoticeSummary(
                id=notice.id,
                recipient=notice.recipient,
                status=items.status_of(notice, tx.now),
                folded=notice.request_id != row.id,
            )
            for notice in filter(None, map(found.get, row.notice_ids))
        ]
        derived = {
            "problems": row.problems + failure,
            "notices": summaries,
            "replayable": row.kept and row.outcome in REPLAYABLE,
        }
        views.append(RequestView.model_validate(row._asdict() | derived))
    return views
