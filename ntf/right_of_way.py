"""Approvals and bulk work share a worker's event loop, and people wait only for approvals."""

import asyncio
import time

from ntf.runtime import Runtime

# Long enough for the command's answer to get back through Temporal.
_HOLD_SECONDS = 0.025
# Bulk work only slows down, so no stream of commands can starve it.
_STEP_SECONDS = 0.008


class RightOfWay:
    """Get it with `runtime.resource(RightOfWay)`."""

    def __init__(self, runtime: Runtime) -> None:
        self._until = 0.0

    def take(self) -> None:
        self._until = time.monotonic() + _HOLD_SECONDS

    async def give(self) -> None:
        """Call it between small pieces of bulk work."""
        await asyncio.sleep(_STEP_SECONDS if time.monotonic() < self._until else 0)

    async def aclose(self) -> None:
        """Holds nothing that needs closing."""
