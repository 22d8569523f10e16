"""Tells the approval engine that the facts it routes on have moved."""

from collections.abc import Collection

from ntf.db import Tx
from ntf.outbox.entries import enqueue

DIRECTORY_CHANGED = "directory"

# Past this, looking at every open instance is cheaper than carrying the list.
_MOST_NAMED = 1000


async def announce_change(tx: Tx, people: Collection[str] | None = None) -> None:
    """Name the people whose record or roles changed; name nobody for any other change."""
    named = list(people) if people is not None and len(people) <= _MOST_NAMED else None
    if named != []:
        await enqueue(tx, DIRECTORY_CHANGED, {"people": named})
