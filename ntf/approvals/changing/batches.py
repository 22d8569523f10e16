"""Long work that someone waits for: a transaction for each batch, and word of its progress."""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import TypeVar

from ntf.access.permissions import Caller, Permission
from ntf.approvals.writing.actions import Session
from ntf.db import Tx
from ntf.errors import RateLimited
from ntf.limits.slots import FairSlots
from ntf.phrases import Phrase
from ntf.runtime import Runtime

T = TypeVar("T")

MOST_AT_ONCE = 4  # for a tenant, in one process

# Is told how many are done, and of how many.
Progress = Callable[[int, int], None]


class _Shares:
    """However many are under way, a process works on two batches, and on one for a tenant."""

    def __init__(self, _: Runtime) -> None:
        self.turns = FairSlots(total=2, per_tenant=1)
        self.under_way: Counter[str] = Counter()

    async def aclose(self) -> None:
        pass


@dataclass(frozen=True)
class Batches:
    runtime: Runtime
    tenant: str
    session: Session
    progress: Progress = lambda done, total: None

    @contextmanager
    def under_way(self) -> Iterator[None]:
        """Around the whole of the work, since a call with an Idempotency-Key holds a connection."""
        shares = self.runtime.resource(_Shares)
        if shares.under_way[self.tenant] >= MOST_AT_ONCE:
            message = Phrase("Too many replays and moves are under way. Try again in a moment.")
            raise RateLimited(message, retry_after=5)
        shares.under_way[self.tenant] += 1
        try:
            yield
        finally:
            shares.under_way -= Counter([self.tenant])

    def turn(self) -> AbstractAsyncContextManager[None]:
        return self.runtime.resource(_Shares).turns.hold(self.tenant)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[tuple[Tx, Caller]]:
        async with self.turn(), self.session() as (tx, caller):
            caller.require(Permission.WORKFLOW_MANAGE)
            yield tx, caller

    def of(self, items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
        for first in range(0, len(items), size):
            self.progress(first, len(items))
            yield items[first : first + size]
        self.progress(len(items), len(items))
