"""Sending again what a provider took, and later reported as failed for a passing cause."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from ntf.channels.provider import Progress
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.deliveries import queue
from ntf.deliveries.models import NewDelivery, Status
from ntf.deliveries.retries import Backoff
from ntf.deliveries.tables import deliveries
from ntf.notices.sending.failover import Memo
from ntf.runtime import Runtime

_ACCOUNT_FAULT = "MISCONFIGURED"
_PATIENCE = timedelta(days=7)

_row = deliveries.c


def is_temporary(report: Mapping[str, Any]) -> bool:
    failed = report["status"] == Progress.FAILED
    return bool(failed and report.get("outcome") in ("RETRY", _ACCOUNT_FAULT))


async def queue_again(runtime: Runtime, tx: Tx, sent: Row, report: Mapping[str, Any]) -> bool:
    """As a new delivery, since a final status never reopens. False if it has no retry left."""
    if sent.status != Status.SENT or sent.progress or sent.digest or not sent.content:
        return False
    same_message = (_row.notice_id == sent.notice_id) & (_row.channel == sent.channel)
    failures = await tx.scalar(sa.select(sa.func.count()).where(same_message))
    backoff = Backoff(runtime.config.notice_retry_seconds)
    account_fault = report["outcome"] == _ACCOUNT_FAULT
    if not backoff.gaps or (failures > len(backoff.gaps) and not account_fault):
        return False
    due = tx.now + backoff.after(failures)
    if due >= min(filter(None, (sent.expires_at, sent.created_at + _PATIENCE))):
        return False

    kept = ("channel", "type", "notice_id", "person_id", "content", "expires_at")
    again = NewDelivery(
        **{name: getattr(sent, name) for name in kept},
        message_id=sent.message_id or sent.id,
        reason=report["reason"],
        not_before=due,
    )
    memo = Memo(failures=0 if account_fault else failures).stored()
    past = {"attempts": sent.attempts, "created_at": sent.created_at, "memo": memo}
    await tx.execute(deliveries.update().where(_row.id == sent.id).values(replayed_at=tx.now))
    await queue.schedule(tx, [again])
    await tx.execute(deliveries.update().where(_row.id == again.id).values(past))
    return True
