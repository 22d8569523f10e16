"""Keeps all workers together within an account's pace. One row for each account holds the count."""

import asyncio
import math
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from typing import Any

from sqlalchemy.dialects.postgresql import insert

from ntf.channels.provider import Channel, Misconfigured, Pace, Retry
from ntf.channels.tables import account_paces
from ntf.db import Tx
from ntf.db.engine import Database
from ntf.errors import Unavailable

PACED = "paced"
DAILY_LIMIT = "daily_limit_reached"

# A turn this near is waited for. A later one gives the message back, to wait on a timer.
PATIENCE_SECONDS = 5.0
_POLL_SECONDS = 0.2
_LONGEST_WAIT_SECONDS = 300  # So that a raised limit takes effect soon.
_LEASE_SECONDS = 75  # Longer than any send. It frees the connections of a worker that died.
_MINUTE, _DAY = 60, 86_400
_DAY_STEP = 900
_TRANSIT_SECONDS = 2  # The provider counts a message when it arrives, not when its turn began.


@dataclass(slots=True)
class Ledger:
    """Recent sends, counted by the time at which they stop counting.

    That time is rounded up, to the second or the quarter-hour, which keeps the ledger short.
    """

    leases: list[float] = field(default_factory=list)
    minute: dict[str, int] = field(default_factory=dict)
    day: dict[str, int] = field(default_factory=dict)

    def expire(self, now: float) -> None:
        self.leases = [end for end in self.leases if end > now]
        self.minute = {end: count for end, count in self.minute.items() if int(end) > now}
        self.day = {end: count for end, count in self.day.items() if int(end) > now and count}

    def wait(self, pace: Pace, now: float, *, awaited: bool = False) -> float:
        """The seconds until another send may begin; infinite if the day's limit is reached."""
        if not awaited:
            if pace.per_day and sum(self.day.values()) >= pace.per_day:
                return math.inf
            if pace.per_minute and sum(self.minute.values()) >= pace.per_minute:
                return min(map(int, self.minute)) - now
        return _POLL_SECONDS if pace.connections and len(self.leases) >= pace.connections else 0

    def begin(self, pace: Pace, now: float) -> None:
        if pace.connections:
            self.leases.append(now + _LEASE_SECONDS)
        minute_end = _end(now, _MINUTE + _TRANSIT_SECONDS, 1)
        for counts, end in ((self.minute, minute_end), (self.day, _day_end(now))):
            counts[end] = counts.get(end, 0) + 1

    def finish(self, began: float, *, sent: bool) -> None:
        """What was not sent is no part of the day, or an outage's retries would use it up."""
        with suppress(ValueError):
            self.leases.remove(began + _LEASE_SECONDS)
        if not sent and self.day.get(_day_end(began)):
            self.day[_day_end(began)] -= 1


def _end(began: float, span: int, step: int) -> str:
    return str(math.ceil((began + span) / step) * step)


def _day_end(began: float) -> str:
    return _end(began, _DAY, _DAY_STEP)


class Pacer:
    """One process's turns on an account whose ledger is kept in the tenant `owner`."""

    def __init__(
        self, db: Database, owner: str, channel: Channel, account: str, shared: bool, pace: Pace
    ) -> None:
        self._db = db
        self._owner = owner
        self._key: dict[str, Any] = {"channel": channel, "account": account, "shared": shared}
        self._pace = pace
        self._queue = asyncio.Lock()
        self._writing = asyncio.Lock()  # An account takes one database connection at most.
        self._finished = asyncio.Event()
        self._full: tuple[float, float] = 0, 0  # Until when this wait is given without asking.
        self._last_promised = 0.0

    async def take(self, *, awaited: bool, priority: bool) -> float | Retry | Misconfigured:
        """A turn, to be given to `finish`, or why there is none now.

        A message that someone is waiting for is counted, but goes ahead of a flood's queue.
        One with priority keeps its place here for a minute, so the next free turn is its own.
        """
        asked_at = time.monotonic()
        try:
            if awaited:
                turn, _ = await self._wait_for_turn(asked_at + PATIENCE_SECONDS, awaited=True)
                return turn or (await self._ask(awaited=True, regardless=True))[0]
            async with self._queue:
                until, wait = self._full
                if priority or time.monotonic() >= until:
                    deadline = asked_at + _MINUTE if priority else time.monotonic()
                    turn, wait = await self._wait_for_turn(deadline + PATIENCE_SECONDS)
                    if turn:
                        return turn
                    self._full = time.monotonic() + 1, wait
        except Unavailable:
            return Retry(PACED, timedelta(seconds=PATIENCE_SECONDS), throttled=True)
        if wait == math.inf:
            return Misconfigured(DAILY_LIMIT)
        after = timedelta(seconds=wait) if priority else self._come_back(wait)
        return Retry(PACED, after, throttled=True)

    async def finish(self, turn: float, *, sent: bool) -> None:
        if sent and not self._pace.connections:
            return
        with suppress(Unavailable):
            async with self._writing, self._db.tenant(self._owner) as tx:
                ledger = await self._load(tx)
                ledger.finish(turn, sent=sent)
                await self._save(tx, ledger)
        self._finished.set()

    async def _wait_for_turn(
        self, deadline: float, *, awaited: bool = False
    ) -> tuple[float, float]:
        while True:
            self._finished.clear()
            turn, wait = await self._ask(awaited=awaited)
            if turn or time.monotonic() + wait > deadline:
                return turn, wait
            with suppress(TimeoutError):
                await asyncio.wait_for(self._finished.wait(), wait)

    async def _ask(self, *, awaited: bool, regardless: bool = False) -> tuple[float, float]:
        """The time at which a turn began, or else 0 and the wait for one."""
        async with self._writing, self._db.tenant(self._owner) as tx:
            ledger, now = await self._load(tx), tx.now.timestamp()
            ledger.expire(now)
            if not regardless and (wait := ledger.wait(self._pace, now, awaited=awaited)):
                return 0, wait
            ledger.begin(self._pace, now)
            await self._save(tx, ledger)
        return now, 0

    def _come_back(self, wait: float) -> timedelta:
        """A minute's worth is told to come back each minute, so a flood does not wake at once."""
        now = time.monotonic()
        gap = _MINUTE / self._pace.per_minute if self._pace.per_minute else 0
        promised = max(self._last_promised + gap, now + wait)
        self._last_promised = min(promised, now + _LONGEST_WAIT_SECONDS)
        minutes_behind = max(self._last_promised - now - wait, 0) // _MINUTE
        return timedelta(seconds=wait + minutes_behind * _MINUTE)

    async def _load(self, tx: Tx) -> Ledger:
        """Locks the row, making it if need be."""
        row = insert(account_paces).values(**self._key, ledger={})
        locked = row.on_conflict_do_update(constraint=account_paces.primary_key, set_=self._key)
        return Ledger(**await tx.scalar(locked.returning(account_paces.c.ledger)))

    async def _save(self, tx: Tx, ledger: Ledger) -> None:
        own = account_paces.update().filter_by(**self._key)
        await tx.execute(own.values(ledger=asdict(ledger)))
