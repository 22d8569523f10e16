"""How a worker shares itself out. A lane is one tenant's channel, or one webhook endpoint.

Each lane has its own slots, so one that is slow or flooded only queues behind itself.
"""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ntf.limits.slots import FairSlots
from ntf.runtime import Runtime

SENDS_PER_LANE = 16
# A batch that queues in a lane holds a task or one of the worker's activity slots. Past these
# numbers it waits in the outbox or on a timer instead, so that no lane or tenant can take them all.
BATCHES_PER_LANE = 250
BATCHES_PER_TENANT = 1_000
BATCHES_PER_WORKER = 10_000


class Crowded(Exception):
    """The lane has enough batches queued on this worker."""


@dataclass(slots=True)
class Lane:
    claiming: asyncio.Lock = field(default_factory=asyncio.Lock)
    slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(SENDS_PER_LANE))
    batches: int = 0


class Lanes:
    """Get it with `runtime.resource(Lanes)`."""

    def __init__(self, runtime: Runtime) -> None:
        # Held only to claim or record, never during a send.
        self.connections = FairSlots(total=3, per_tenant=2)
        self._lanes: dict[tuple[str, str], Lane] = {}
        self._batches: Counter[str] = Counter()

    @contextmanager
    def join(self, tenant: str, name: str) -> Iterator[Lane]:
        lane = self._lanes.get((tenant, name)) or Lane()
        # An idle lane is always let in, or a tenant's stalled lanes could shut out its others.
        if lane.batches >= (BATCHES_PER_LANE if self._batches[tenant] < BATCHES_PER_TENANT else 1):
            raise Crowded
        self._lanes[tenant, name] = lane
        lane.batches += 1
        self._batches[tenant] += 1
        try:
            yield lane
        finally:
            lane.batches -= 1
            self._batches[tenant] -= 1
            if not lane.batches:
                del self._lanes[tenant, name]

    async def aclose(self) -> None:
        """Holds nothing that needs closing."""
