"""A batch's first attempt, which needs no workflow. What must then wait or retry earns one.

The batch's outbox entry stays pending until the attempt is recorded, and is only put off
meanwhile. So if this worker dies, the entry comes due again and any worker takes the batch.
"""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from uuid import UUID

import sqlalchemy as sa

from ntf.db import Tx
from ntf.deliveries import claims, queue
from ntf.deliveries.attempts import Sender, log_fault, send_due
from ntf.deliveries.lanes import Crowded
from ntf.errors import Suspended, Unavailable
from ntf.outbox.entries import Entry
from ntf.runtime import Runtime

log = logging.getLogger(__name__)

_PUT_OFF = sa.text("""
    UPDATE ntf.outbox SET status = 'PENDING', available_at = :until WHERE id = ANY(:ids)
""")
_DELETE = sa.text("DELETE FROM ntf.outbox WHERE id = :id")


class FirstAttempts:
    def __init__(self, runtime: Runtime, sender_for: Callable[[Runtime, str], Sender]) -> None:
        self._runtime = runtime
        self._sender_for = sender_for
        self._in_hand: dict[UUID, asyncio.Task[None]] = {}
        self._stopping = False

    async def take(self, runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
        """The outbox's consumer. It waits for no send, so a hung server holds none of its slots."""
        ids = [entry.id for entry in entries]
        await tx.execute(_PUT_OFF, {"ids": ids, "until": tx.now + claims.LEASE})
        for entry in entries:
            if entry.id not in self._in_hand:
                attempt = self._attempt(tx.tenant, entry.body["lane"], entry.id)
                self._in_hand[entry.id] = asyncio.create_task(attempt)

    async def aclose(self) -> None:
        """Begins no more sends, and gives those in flight time to be answered and recorded."""
        self._stopping = True
        if tasks := list(self._in_hand.values()):
            await asyncio.wait(tasks, timeout=self._runtime.config.shutdown_seconds)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _attempt(self, tenant: str, lane: str, batch: UUID) -> None:
        try:
            await self._send(tenant, lane, batch)
        except (Crowded, Suspended):
            pass  # It waits in the outbox, at no cost to this worker's memory.
        except Unavailable as error:
            log.warning("Batch %s is waiting: %s", batch, error)
        except Exception as error:
            log_fault(f"Batch {batch}", error)
            # Its workflow tries again with back-off, where operators see it.
            with suppress(Unavailable):
                async with self._runtime.db.tenant(tenant) as tx:
                    await _conclude(lane, batch, tx, claims.LEASE)
        finally:
            del self._in_hand[batch]

    async def _send(self, tenant: str, lane: str, batch: UUID) -> None:
        wait: timedelta | None = timedelta()
        while wait == timedelta() and not self._stopping:
            wait = await send_due(
                self._runtime,
                tenant,
                lane,
                batch,
                self._sender_for(self._runtime, lane),
                stopping=lambda: self._stopping,
                conclude=partial(_conclude, lane, batch),
            )


async def _conclude(lane: str, batch: UUID, tx: Tx, wait: timedelta | None) -> None:
    if wait == timedelta():
        return  # Some were given back untried, and another round follows.
    await tx.execute(_DELETE, {"id": batch})
    if wait:
        await queue.ask_for_workflow(tx, lane, batch)
