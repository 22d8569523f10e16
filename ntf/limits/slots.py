"""Sharing a few slots, such as database connections, between tenants."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary


class FairSlots:
    """A tenant's backlog queues behind its own share, so others wait for one turn at most."""

    def __init__(self, total: int, per_tenant: int) -> None:
        self._all = asyncio.Semaphore(total)
        self._per_tenant = per_tenant
        self._shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def hold(self, tenant: str) -> AsyncIterator[None]:
        share = self._shares.setdefault(tenant, asyncio.Semaphore(self._per_tenant))
        async with share, self._all:
            yield
