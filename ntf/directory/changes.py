"""Tells approvals, notices and chat that the facts they rest on have moved."""

from collections.abc import Collection
from typing import Literal

from ntf.db import Tx
from ntf.outbox.entries import enqueue

DIRECTORY_CHANGED = "directory"
TIMING_CHANGED = "timing"
CONTACT_CHANGED = "contact"

Part = Literal["departments", "projects", "calendars"]

# Past this, looking at everyone is cheaper than carrying the list.
_MOST_NAMED = 1000


async def announce_change(
    tx: Tx, people: Collection[str] | None = None, *, lines: Collection[str] | None = None
) -> None:
    """Name the people whose record or roles changed; name nobody if anything may have.

    `lines` are those of them whose change also matters to the people below. By default all are.
    """
    if (named := _named(people)) != []:
        narrowed = {"lines": list(lines)} if named and lines is not None else {}
        await enqueue(tx, DIRECTORY_CHANGED, {"people": named, **narrowed})


async def announce_part(tx: Tx, part: Part) -> None:
    """For a change that only the steps which read that part of the directory can feel."""
    await enqueue(tx, DIRECTORY_CHANGED, {"people": None, "part": part})


async def announce_timing(tx: Tx, people: Collection[str] | None = None) -> None:
    """Name the people whose zone changed; name nobody for a setting that times held sends."""
    if (named := _named(people)) != []:
        await enqueue(tx, TIMING_CHANGED, {"people": named})


async def announce_contact(tx: Tx, people: Collection[str] | None = None) -> None:
    """Name the people whose e-mail address changed; name nobody if a channel went on or off."""
    if (named := _named(people)) != []:
        await enqueue(tx, CONTACT_CHANGED, {"people": named})


def _named(people: Collection[str] | None) -> list[str] | None:
    return list(people) if people is not None and len(people) <= _MOST_NAMED else None
