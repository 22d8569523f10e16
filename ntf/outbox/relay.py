"""Carries outbox entries to their consumers. Any number of workers may run it at once.

Each tenant and kind is a lane of its own, so a flood or an outage in one holds up no other.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from ntf.db import Tx
from ntf.errors import NtfError, Suspended, Unavailable
from ntf.limits.slots import FairSlots
from ntf.outbox.entries import Entry, emit
from ntf.outbox.tables import outbox
from ntf.runtime import Runtime

log = logging.getLogger(__name__)

# A consumer's writes commit with the entries' completion. Anything else it does may be repeated.
Consumer = Callable[[Runtime, Tx, Sequence[Entry]], Awaitable[None]]

BATCH = 100
MAX_ATTEMPTS = 6  # 1, 2, 4, 8 and 16 seconds apart
POLL_SECONDS = 1
# Whoever wrote an entry is still waiting for an answer, which should have the processor first.
HEAD_START_SECONDS = 0.025

_CLAIM = sa.text("""
    WITH claimed AS MATERIALIZED (
        SELECT id FROM ntf.outbox
        WHERE status = 'PENDING' AND kind = :kind AND available_at <= :now
          AND (CAST(:only AS uuid) IS NULL OR id = :only)
        ORDER BY available_at LIMIT :batch FOR UPDATE SKIP LOCKED
    )
    UPDATE ntf.outbox SET status = 'DONE', error = NULL
    WHERE id = ANY(ARRAY(SELECT id FROM claimed))
    RETURNING id, body, service, created_at
""")


class Relay:
    def __init__(self, runtime: Runtime, consumers: Mapping[str, Sequence[Consumer]]) -> None:
        self._runtime = runtime
        self._consumers = consumers
        self._running: set[tuple[str, str]] = set()
        self._woken: set[tuple[str, str]] = set()
        # Each holds a connection, and the rest of the pool is for sends and approvals.
        self._slots = FairSlots(total=5, per_tenant=2)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._poll(group))
            async for lane in self._runtime.db.listen("ntf_outbox"):
                tenant, _, kind = lane.partition("/")
                self._wake(group, tenant, kind)

    async def relay_batch(self, tenant: str, kind: str, only: UUID | None = None) -> int:
        """Returns how many entries it took. One that fails is set aside, and the rest go on."""
        entries: list[Entry] = []
        try:
            async with self._runtime.db.tenant(tenant) as tx:
                claim = {"kind": kind, "now": tx.now, "only": only, "batch": BATCH}
                entries = sorted((Entry(*row) for row in await tx.all(_CLAIM, claim)), key=_age)
                if entries:
                    for consumer in self._consumers[kind]:
                        await consumer(self._runtime, tx, entries)
        except Unavailable:
            raise  # an outage is not the entry's fault, and never parks it
        except Exception as error:
            if not entries:
                raise
            if len(entries) == 1:
                await self._postpone(tenant, entries[0].id, error)
            else:
                for entry in entries:
                    await self.relay_batch(tenant, kind, only=entry.id)
        return len(entries)

    async def _poll(self, group: asyncio.TaskGroup) -> None:
        while True:
            try:
                async with self._runtime.db.unscoped() as connection:
                    due = await connection.execute(sa.text("SELECT * FROM ntf.outbox_due()"))
                for tenant, kind in due:
                    self._wake(group, tenant, kind)
            except Unavailable as error:
                log.warning("The relay is waiting: %s", error)
            await asyncio.sleep(POLL_SECONDS)

    def _wake(self, group: asyncio.TaskGroup, tenant: str, kind: str) -> None:
        if kind not in self._consumers:
            return  # for workers of another role, or of a newer release
        self._woken.add((tenant, kind))
        if (tenant, kind) not in self._running:
            self._running.add((tenant, kind))
            group.create_task(self._drain(tenant, kind))

    async def _drain(self, tenant: str, kind: str) -> None:
        lane = (tenant, kind)
        try:
            await asyncio.sleep(HEAD_START_SECONDS)
            while lane in self._woken:
                self._woken.discard(lane)
                async with self._slots.hold(tenant):
                    taken = await self.relay_batch(tenant, kind)
                if taken == BATCH:
                    self._woken.add(lane)
                else:
                    await asyncio.sleep(_linger(taken))
        except Suspended:
            pass  # The poll leaves it out until it is resumed.
        except Unavailable as error:
            log.warning("The relay is waiting with %s of %s: %s", kind, tenant, error)
        except Exception:
            log.exception("The relay could not claim %s of %s", kind, tenant)
        finally:
            self._running.discard(lane)

    async def _postpone(self, tenant: str, entry_id: UUID, error: Exception) -> None:
        # Only our own messages are known to hold no content or secret.
        reason = error.message if isinstance(error, NtfError) else type(error).__name__
        log.error("Outbox entry %s of %s failed", entry_id, tenant, exc_info=error)
        pending = (outbox.c.id == entry_id) & (outbox.c.status == "PENDING")
        async with self._runtime.db.tenant(tenant) as tx:
            entry = await tx.first(sa.select(outbox).where(pending).with_for_update())
            if entry is None:
                return
            parked = entry.attempts + 1 >= MAX_ATTEMPTS
            await tx.execute(
                outbox.update().where(pending),
                {
                    "status": "PARKED" if parked else "PENDING",
                    "attempts": entry.attempts + 1,
                    "available_at": tx.now + timedelta(seconds=2**entry.attempts),
                    "error": reason,
                },
            )
            # An alert that cannot be relayed must not raise another.
            if parked and entry.body.get("type") != "ntf.outbox.parked":
                alert = {"entry_id": str(entry_id), "kind": entry.kind, "reason": reason}
                await emit(tx, "ntf.outbox.parked", alert | {"type": _type_of(entry.body)})


def _type_of(body: Mapping[str, Any]) -> str | None:
    """Of the event, notice or request, as the list of parked work names it."""
    return str(body.get("type") or body.get("request_type") or "")[:64] or None


def _linger(taken: int) -> float:
    """A batch has a fixed cost, so the busier a lane is, the longer it lets the next one gather."""
    return min(0.05 + 0.02 * taken, 0.5)


def _age(entry: Entry) -> tuple[object, ...]:
    return entry.created_at, entry.id
