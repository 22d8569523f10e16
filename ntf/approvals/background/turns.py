"""Signalling many workflows, a few each second.

Thousands of signals at once would fill the queue that every tenant shares.
"""

from datetime import datetime, timedelta

from pydantic import BaseModel

from ntf.approvals.rules import clock
from ntf.approvals.rules.change import Change
from ntf.approvals.rules.handlers import callbacks
from ntf.approvals.writing import signals
from ntf.db import Tx
from ntf.outbox.entries import enqueue
from ntf_client.calls import Address
from workflows.approval import SAVED

SIGNAL_EVERY = timedelta(seconds=0.1)


class SignalTurns(BaseModel):
    next_signal_at: datetime

    async def signal(self, tx: Tx, change: Change) -> None:
        """No deadline and no handler waits for its turn."""
        instance = change.instance
        turn = max(self.next_signal_at, tx.now)
        self.next_signal_at = turn + SIGNAL_EVERY
        needed_at = tx.now if callbacks.due(instance) else clock.next_tick(instance) or turn
        signal = signals.Signal(
            Address(tx.tenant, instance.request_type, instance.subject), "refresh", SAVED
        )
        await enqueue(tx, signals.OUTBOX_KIND, signal.as_json(), not_before=min(turn, needed_at))
