"""Long jobs that run a few at a time, and go to the back of the queue between their batches."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

_held: ContextVar[asyncio.Semaphore | None] = ContextVar("turns", default=None)


@asynccontextmanager
async def taking(turns: asyncio.Semaphore) -> AsyncIterator[None]:
    async with turns:
        token = _held.set(turns)
        try:
            yield
        finally:
            _held.reset(token)


async def give_way() -> None:
    """Lets every job that is waiting go first. Call it outside any transaction."""
    if turns := _held.get():
        turns.release()
        await turns.acquire()
