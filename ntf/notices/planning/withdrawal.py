"""Taking notices back when a task closes or a request is cancelled or replaced.

Callers hold `planner.lock`.
"""

from collections.abc import Collection
from typing import Any, Literal
from uuid import UUID

import sqlalchemy as sa

from ntf.channels.provider import Channel
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.deliveries import queue
from ntf.deliveries.tables import deliveries
from ntf.notices.models import EventRequest
from ntf.notices.planning import planner, store
from ntf.notices.planning.drafting import content_of
from ntf.notices.rendering.sandbox import TemplateError
from ntf.notices.tables import notice_requests, notices
from ntf.notices.types import catalog
from ntf.runtime import Runtime

_WITHDRAW = """
    UPDATE ntf.notices SET withdrawn_at = :now, withdrawn_reason = :reason
    WHERE {column} = ANY(:ids) AND withdrawn_at IS NULL RETURNING id
"""
_OF_TASKS = sa.text(_WITHDRAW.format(column="task_id"))
_BY_ID = sa.text(_WITHDRAW.format(column="id"))
_END_REQUEST = sa.text("""
    UPDATE ntf.notice_requests SET outcome = :outcome
    WHERE service = :service AND kind = 'notification' AND repeat_key = :repeat_key
      AND (outcome = 'PENDING' OR outcome = 'ACCEPTED' AND settles_at > :now)
    RETURNING id, notice_ids
""")
_LIVE = sa.text("""
    SELECT id, request_id, recipient, collapsed_count, collapsed FROM ntf.notices
    WHERE id = ANY(:ids) AND withdrawn_at IS NULL
""")
_UNSENT = sa.text("""
    SELECT id, channel FROM ntf.deliveries WHERE notice_id = :id AND finished_at IS NULL
    ORDER BY id FOR UPDATE
""")


async def withdraw_tasks(tx: Tx, task_ids: Collection[UUID]) -> None:
    await _withdraw(tx, _OF_TASKS, task_ids, "task_closed")


async def withdraw_request(
    runtime: Runtime,
    tx: Tx,
    service: str,
    repeat_key: str,
    outcome: Literal["CANCELLED", "REPLACED", "INVALID"],
) -> bool:
    """False, and nothing done, for a request that has settled, was refused, or has not come."""
    which = {"service": service, "repeat_key": repeat_key, "outcome": outcome, "now": tx.now}
    request = await tx.first(_END_REQUEST, which)
    if request is None:
        return False
    live = await tx.all(_LIVE, {"ids": request.notice_ids})
    await _withdraw(tx, _BY_ID, [n.id for n in live if not n.collapsed_count], outcome.lower())
    for notice in live:
        if notice.collapsed_count:
            await _unfold(runtime, tx, notice, request.id, outcome.lower())
    return True


async def _withdraw(tx: Tx, statement: sa.TextClause, ids: Collection[UUID], reason: str) -> None:
    if ids:
        withdrawn = await tx.scalars(statement, {"ids": list(ids), "now": tx.now, "reason": reason})
        await queue.cancel(tx, withdrawn, reason)


async def _unfold(runtime: Runtime, tx: Tx, notice: Row, request_id: UUID, reason: str) -> None:
    """The notice stands for other requests too, so it stays, and says what the newest one said."""
    others = [id for id in (notice.request_id, *notice.collapsed) if id != request_id]
    changes: dict[str, Any] = {"collapsed_count": notice.collapsed_count - 1}
    shown = None
    if others:
        changes |= {"request_id": others[0], "collapsed": others[1:]}
        shown = await _reword(runtime, tx, notice, others[-1])
    await tx.execute(notices.update().where(notices.c.id == notice.id), changes | (shown or {}))
    if shown is None:
        await queue.cancel(tx, [notice.id], reason)  # They may carry the withdrawn words.


async def _reword(runtime: Runtime, tx: Tx, notice: Row, request_id: UUID) -> dict[str, Any] | None:
    """Gives what is unsent that request's words, and returns them as the notice's columns.

    A folded request has no deliveries of its own, so stopping these would leave it unsent.
    """
    row = await tx.first(sa.select(notice_requests).where(notice_requests.c.id == request_id))
    if row is None or row.body is None:
        return None
    request = EventRequest.parse(row.body)
    entry = await catalog.find(tx, request.type)
    people = await store.people(tx, [notice.recipient or "", *row.mentions])
    renderer = await planner.renderer(runtime, tx, [request], people)
    values = renderer.values(request, entry.type, row.mentions)
    unsent = {id: Channel(channel) for id, channel in await tx.all(_UNSENT, {"id": notice.id})}
    channels = [Channel.IN_APP, *unsent.values()]
    try:
        rendered = renderer.render(entry, values, renderer.person(notice.recipient), channels)
    except TemplateError:
        return None  # The type has changed since; the old words are the best left.
    shown = renderer.shown(entry.type, values, rendered) | {"actor": request.actor}
    for id, channel in unsent.items():
        content = content_of(shown, request, entry.type, rendered, channel)
        await tx.execute(deliveries.update().where(deliveries.c.id == id), {"content": content})
    return shown
