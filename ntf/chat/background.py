"""Work that outlives the call or the transaction that began it."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from ntf.approvals.writing.signals import Signaller
from ntf.channels.accounts.lookup import Accounts
from ntf.deliveries.attempts import log_fault
from ntf.errors import NtfError
from ntf.runtime import Runtime

T = TypeVar("T")


class Background:
    """Get it with `runtime.resource(Background)`."""

    def __init__(self, runtime: Runtime) -> None:
        # Resources close last to first, and the work needs these to the end.
        runtime.resource(Accounts)
        runtime.resource(Signaller)
        self._seconds = runtime.config.shutdown_seconds
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    async def finish(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def aclose(self) -> None:
        try:
            await asyncio.wait_for(self.finish(), self._seconds)
        except TimeoutError:
            for task in self._tasks:
                task.cancel()
            await self.finish()

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, NtfError):
            log_fault("Work for chat", error)
