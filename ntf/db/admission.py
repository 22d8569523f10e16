"""Shares a process's connections between tenants' calls, and refuses what it cannot serve."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from ntf.errors import RateLimited, Unavailable

# For a statement that nobody waits on, or that is known to be large.
SLOW_STATEMENT_SECONDS = 300
MAX_WAITING_PER_TENANT = 100
MAX_WAITING = 300


@dataclass(slots=True)
class _Call:
    seconds: float
    admitted: bool = False


class _Waiter(asyncio.Future[None]):
    """Done once it has been given a slot."""

    def __init__(self) -> None:
        super().__init__()
        self.since = time.monotonic()


_call: ContextVar[_Call | None] = ContextVar("call", default=None)
_in_transaction = ContextVar("in_transaction", default=False)


@contextmanager
def serving_call(seconds: float) -> Iterator[None]:
    """Someone waits for this block, so it queues fairly, and no wait lasts over `seconds`."""
    token = _call.set(_Call(seconds))
    try:
        yield
    finally:
        _call.reset(token)


def statement_seconds() -> float:
    call = _call.get()
    return call.seconds if call else SLOW_STATEMENT_SECONDS


def allow_slow_statements() -> None:
    if call := _call.get():
        call.seconds = max(call.seconds, SLOW_STATEMENT_SECONDS)


class Admission:
    """A free slot goes to the waiting tenant that holds the fewest, and none holds them all."""

    def __init__(self, slots: int, per_tenant: int) -> None:
        self._free = slots
        self._per_tenant = per_tenant
        self._held: Counter[str] = Counter()
        self._waiting: dict[str, deque[_Waiter]] = {}

    @asynccontextmanager
    async def slot(self, tenant: str) -> AsyncIterator[None]:
        call = _call.get()
        # A transaction inside another would queue behind calls that wait for the outer one.
        if call is None or _in_transaction.get():
            yield
            return
        if self._has_room(tenant):
            self._take(tenant)
        else:
            await self._queue(tenant, call)
        call.admitted = True
        _in_transaction.set(True)
        try:
            yield
        finally:
            _in_transaction.set(False)
            self._release(tenant)

    async def _queue(self, tenant: str, call: _Call) -> None:
        granted = _Waiter()
        if call.admitted:
            # It may have saved something already, so it is never refused, and finishes first.
            self._waiting.setdefault(tenant, deque()).appendleft(granted)
        else:
            self._refuse_if_full(tenant, call)
            self._waiting.setdefault(tenant, deque()).append(granted)
        try:
            # Unlike a timeout around it, this never cancels the future, so no slot is lost.
            await asyncio.wait([granted], timeout=call.seconds)
            if not granted.done():
                raise Unavailable("PostgreSQL is busy. Try again.")
        except BaseException:
            if granted.done():
                self._release(tenant)
            else:
                self._leave_queue(tenant, granted)
            raise

    def _refuse_if_full(self, tenant: str, call: _Call) -> None:
        # A tenant with nothing waiting is not the cause, and is next in line.
        if not (queue := self._waiting.get(tenant)):
            return
        message = "Too many calls are waiting. Nothing was changed; try again in a moment."
        if len(queue) >= MAX_WAITING_PER_TENANT:
            raise RateLimited(message, code="overloaded", retry_after=1)
        # Behind a queue that moves this slowly, the call would only be refused later.
        slow = time.monotonic() - min(waiter.since for waiter in queue) > call.seconds / 2
        if slow or sum(map(len, self._waiting.values())) >= MAX_WAITING:
            raise Unavailable(message, code="overloaded")

    def _has_room(self, tenant: str) -> bool:
        return self._free > 0 and self._held[tenant] < self._per_tenant

    def _take(self, tenant: str) -> None:
        self._free -= 1
        self._held[tenant] += 1

    def _release(self, tenant: str) -> None:
        self._free += 1
        self._held -= Counter([tenant])
        if ready := list(filter(self._has_room, self._waiting)):
            chosen = min(ready, key=self._held.__getitem__)
            # Moved to the end, so that tenants who hold as many take turns.
            queue = self._waiting[chosen] = self._waiting.pop(chosen)
            self._take(chosen)
            queue[0].set_result(None)
            self._leave_queue(chosen, queue[0])

    def _leave_queue(self, tenant: str, granted: _Waiter) -> None:
        self._waiting[tenant].remove(granted)
        if not self._waiting[tenant]:
            del self._waiting[tenant]
