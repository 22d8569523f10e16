"""Pruning what has outlived the tenant's retention, without forgetting what must stay unique.

A submitted request loses its content and keeps its row, so its repeat key and any cancel hold for
good. Occurrences are never pruned.
"""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from ntf.db import Tx
from ntf.db.engine import Row
from ntf.deliveries import queue
from ntf.notices.tables import UNPRUNED, notice_requests, notices
from ntf.runtime import Runtime
from ntf.sweeps import Condition, Sweep, Times, sweep

_notice, _request = notices.c, notice_requests.c


def _lapsed(at: Times) -> Condition:
    """A notice that still applies, such as that of an open task, stays however old it is."""
    over = _notice.withdrawn_at.is_not(None) | (_notice.expires_at <= at.now)
    return (_notice.created_at < at.cutoff) & over


async def _forget_deliveries(tx: Tx, pruned: Sequence[Row]) -> None:
    await queue.forget(tx, [notice.id for notice in pruned])


def _finished(at: Times) -> Condition:
    # The offset keeps this a look-up for each request, where a join could read every notice.
    left = sa.select(_notice.id).where(_notice.id == sa.any_(_request.notice_ids)).offset(0)
    return sa.and_(
        _request.created_at < at.cutoff,
        _request.outcome != "PENDING",
        _request.settles_at.is_(None) | (_request.settles_at <= at.now),
        ~left.exists(),
    )


_SWEEPS = (
    Sweep(_notice.id, _lapsed, _notice.created_at, then=_forget_deliveries),
    # An event is relayed once, so the requests that it made have no repeat to recognise.
    Sweep(
        _request.id,
        lambda at: _finished(at) & (_request.kind == "event"),
        _request.created_at,
        among=UNPRUNED,
    ),
    Sweep(
        _request.id,
        lambda at: _finished(at) & _request.body.is_not(None),
        _request.created_at,
        among=UNPRUNED,
        blank={"body": None, "problems": [], "notice_ids": [], "mentions": []},
    ),
)


async def prune(runtime: Runtime, tenant: str, now: datetime | None = None) -> int:
    return await sweep(runtime, tenant, *_SWEEPS, now=now)
