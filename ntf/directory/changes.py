"""Tells approvals and notices that the facts they rest on have moved."""

from collections.abc import Collection

from ntf.db import Tx
from ntf.outbox.entries import enqueue

DIRECTORY_CHANGED = "directory"
TIMING_CHANGED = "timing"

# Past this, looking at everyone is cheaper than carrying the list.
_MOST_NAMED = 1000


async def announce_change(tx: Tx, people: Collection[str] | None = None) -> None:
    """Name the people whose record or roles changed; name nobody for any other change."""
    await _announce(tx, DIRECTORY_CHANGED, people)


async def announce_timing(tx: Tx, people: Collection[str] | None = None) -> None:
    """Name the people whose zone changed; name nobody for a setting that times held sends."""
    await _announce(tx, TIMING_CHANGED, people)


async def _announce(tx: Tx, kind: str, people: Collection[str] | None) -> None:
    named = list(people) if people is not None and len(people) <= _MOST_NAMED else None
    if named != []:
        await enqueue(tx, kind, {"people": named})
