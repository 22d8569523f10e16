"""One pass over a batch: claim what is due, check it, send it, and record each answer promptly."""

import asyncio
import logging
import time
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol
from uuid import UUID, uuid4

from ntf.db import Tx
from ntf.db.status import TenantStatus, even_if
from ntf.deliveries import claims
from ntf.deliveries.claims import Claimed, Outcome
from ntf.deliveries.lanes import Lane, Lanes
from ntf.deliveries.models import Status
from ntf.errors import Unavailable
from ntf.runtime import Runtime

log = logging.getLogger(__name__)

# What has not started this long after its checks is given back, and checked again when claimed.
FRESH_SECONDS = 2.0
# Answers gather this long before they are written. A crash repeats those not yet written.
GATHER_SECONDS = 0.1
_RENEW_SECONDS = claims.LEASE.total_seconds() / 3
_FAULT_WAIT = timedelta(minutes=1)
_FAULT_ATTEMPTS = 20


class Send(NamedTuple):
    """One message to the outside, which for a digest carries several deliveries."""

    deliveries: Sequence[Claimed]
    attempt: Callable[[], Awaitable[list[Outcome]]]


class Sender(Protocol):
    """What is particular to notices or to webhooks. One is made for each round."""

    async def prepare(self, tx: Tx, due: Sequence[Claimed]) -> Sequence[Send | Outcome]:
        """For each delivery: how to send it, or why it is not to be sent after all."""

    async def settle(self, tx: Tx, outcomes: Sequence[Outcome]) -> None:
        """What follows from these outcomes, in the transaction that stores them."""


# Told of the wait that a round returns, in the round's last transaction.
Conclude = Callable[[Tx, timedelta | None], Awaitable[None]]


async def send_due(
    runtime: Runtime,
    tenant: str,
    lane: str,
    batch: UUID,
    sender: Sender,
    stopping: Callable[[], bool] = lambda: False,
    conclude: Conclude | None = None,
) -> timedelta | None:
    """Returns how long until the batch needs another round, or None when it is finished."""
    with runtime.resource(Lanes).join(tenant, lane) as joined:
        return await _BatchAttempt(runtime, tenant, joined, batch, sender, conclude).run(stopping)


def log_fault(what: str, error: BaseException) -> None:
    """Says where and of what class, but not the error's text, which may be anything."""
    where = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s raised %s\n%s", what, type(error).__name__, where)


class _BatchAttempt:
    def __init__(
        self,
        runtime: Runtime,
        tenant: str,
        lane: Lane,
        batch: UUID,
        sender: Sender,
        conclude: Conclude | None,
    ) -> None:
        self._runtime = runtime
        self._tenant = tenant
        self._lane = lane
        self._batch = batch
        self._sender = sender
        self._conclude = conclude
        self._lease = uuid4()
        self._unwritten: list[Outcome] = []
        self._unanswered = 0
        self._answered = asyncio.Event()

    async def run(self, stopping: Callable[[], bool]) -> timedelta | None:
        tasks: list[asyncio.Task[object]] = []
        try:
            # The next batch comes in once this one's sends have all begun, not when they end.
            async with self._lane.claiming:
                async with self._lane.slots:  # Behind a stalled lane, nothing is claimed yet.
                    pass
                if stopping():
                    return timedelta()
                async with self._transaction() as tx:
                    claimed = await claims.claim(tx, self._batch, self._lease)
                    if not claimed:
                        return await self._end(tx)
                    sends = await self._check(tx, claimed)
                # What has been claimed is sent and recorded, or it would be sent twice.
                with even_if(TenantStatus.SUSPENDED):
                    recording = asyncio.create_task(self._record_all())
                    tasks.append(recording)
                    await self._start(sends, tasks)
            return await recording
        finally:
            for task in tasks:
                task.cancel()

    async def _check(self, tx: Tx, claimed: Sequence[Claimed]) -> list[Send]:
        ended = [_ended(delivery, tx.now) for delivery in claimed]
        due = [delivery for delivery, end in zip(claimed, ended, strict=True) if end is None]
        steps = [*ended, *(await self._sender.prepare(tx, due) if due else ())]
        sends = [step for step in steps if isinstance(step, Send)]
        self._unanswered = len(sends) + 1
        self._answer([step for step in steps if isinstance(step, Outcome)])
        return sends

    async def _start(self, sends: list[Send], tasks: list[asyncio.Task[object]]) -> None:
        started = 0
        with suppress(TimeoutError):
            async with asyncio.timeout(FRESH_SECONDS):
                for send in sends:
                    await self._lane.slots.acquire()
                    task = asyncio.create_task(self._attempt(send))
                    task.add_done_callback(lambda _: self._lane.slots.release())
                    tasks.append(task)
                    started += 1
        for send in sends[started:]:
            self._answer([Outcome(delivery, Status.PENDING) for delivery in send.deliveries])

    async def _attempt(self, send: Send) -> None:
        try:
            outcomes = await send.attempt()
        except Exception as error:
            log_fault(f"Delivery {send.deliveries[0].id}", error)
            outcomes = [_faulted(delivery) for delivery in send.deliveries]
        self._answer(outcomes)

    def _answer(self, outcomes: list[Outcome]) -> None:
        self._unwritten += outcomes
        self._unanswered -= 1
        if not self._unanswered:
            self._answered.set()

    async def _record_all(self) -> timedelta | None:
        renewed_at = time.monotonic()
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._answered.wait(), GATHER_SECONDS)
            last, outcomes = self._answered.is_set(), self._unwritten[:]
            renewing = not last and time.monotonic() - renewed_at > _RENEW_SECONDS
            if not (last or outcomes or renewing):
                continue
            try:
                async with self._transaction() as tx:
                    if renewing:
                        await claims.renew(tx, self._batch, self._lease)
                    if outcomes:
                        stored = await claims.record(tx, self._lease, outcomes)
                        await self._sender.settle(tx, stored)
                    if last:
                        return await self._end(tx)
            except Unavailable:
                # Giving up would send again what has been sent.
                await asyncio.sleep(1)
                continue
            del self._unwritten[: len(outcomes)]
            renewed_at = time.monotonic() if renewing else renewed_at

    async def _end(self, tx: Tx) -> timedelta | None:
        wait = await claims.next_wait(tx, self._batch)
        if self._conclude:
            await self._conclude(tx, wait)
        return wait

    @asynccontextmanager
    async def _transaction(self) -> AsyncIterator[Tx]:
        lanes = self._runtime.resource(Lanes)
        async with (
            lanes.connections.hold(self._tenant),
            self._runtime.db.tenant(self._tenant) as tx,
        ):
            yield tx


def _ended(delivery: Claimed, now: datetime) -> Outcome | None:
    if delivery.cancel_reason or not delivery.content:
        return Outcome(delivery, Status.CANCELLED, delivery.cancel_reason or "erased")
    if delivery.expires_at and delivery.expires_at <= now:
        return Outcome(delivery, Status.EXPIRED, "expired")
    return None


def _faulted(delivery: Claimed) -> Outcome:
    status = Status.PENDING if delivery.attempts + 1 < _FAULT_ATTEMPTS else Status.FAILED
    return Outcome(delivery, status, "internal_error", attempted=True, wait=_FAULT_WAIT)
