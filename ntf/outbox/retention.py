"""Pruning processed entries. Most have no reader left, and each event holds a whole context."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from ntf.outbox.entries import EVENT
from ntf.outbox.tables import outbox
from ntf.runtime import Runtime
from ntf.sweeps import Condition, Sweep, Times, sweep

KEPT_FOR = timedelta(days=1)

_row = outbox.c
# Erasure finds the workflow of a refused start by its event, and a loop of subscriptions is traced
# through the events about deliveries.
_TRACED = (
    (_row.kind == EVENT)
    & _row.service.is_(None)
    & (
        (_row.body["type"].astext == "ntf.instance.refused")
        | _row.body["data"].has_key("delivery_id")
    )
)


def _done_before(moment: datetime) -> Condition:
    return (_row.status == "DONE") & (_row.available_at < moment)


def _unread(at: Times) -> Condition:
    """A producer reads its approval's outcome from the entry."""
    no_reader = _row.outcome.is_(None) & ~_TRACED
    return sa.or_(_done_before(at.cutoff), _done_before(at.now - KEPT_FOR) & no_reader)


def _started(at: Times) -> Condition:
    """A refusal keeps its body, by which erasure finds whom its outcome may name."""
    started = _row.outcome.has_key("instance_id")
    return sa.and_(_done_before(at.now - KEPT_FOR), started, _row.body != {})


async def prune(runtime: Runtime, tenant: str, now: datetime | None = None) -> int:
    sweeps = Sweep(_row.id, _unread), Sweep(_row.id, _started, blank={"body": {}})
    return await sweep(runtime, tenant, *sweeps, now=now)
