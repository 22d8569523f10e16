"""The centre as server-sent events. PostgreSQL's NOTIFY carries changes between processes."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, suppress
from uuid import UUID

from pydantic_core import to_json

from ntf.access.permissions import Caller
from ntf.db import Tx
from ntf.errors import NtfError
from ntf.notices.centre import items
from ntf.notices.centre.items import Notice, NoticeFilter, NoticePage
from ntf.runtime import Runtime

# Opens a transaction and checks the credentials again, so a leaver's stream ends.
Session = Callable[[], AbstractAsyncContextManager[tuple[Tx, Caller]]]

# The second stops nginx from holding events back.
HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
HEARTBEAT_SECONDS = 20
_PAUSE_SECONDS = 0.1  # A burst of changes costs a stream one look.
_NEWEST = NoticeFilter(limit=50)


class Watchers:
    """One listening connection for all the streams of a process."""

    def __init__(self, runtime: Runtime) -> None:
        self._db = runtime.db
        self._waiting: dict[str, set[asyncio.Event]] = {}
        self._listener: asyncio.Task[None] | None = None
        self.ending = False
        # Leaves most of the connection pool to requests when every stream wakes at once.
        self.slots = asyncio.Semaphore(4)

    @contextmanager
    def watching(self, keys: list[str]) -> Iterator[asyncio.Event]:
        self._listener = self._listener or asyncio.create_task(self._listen())
        changed = asyncio.Event()
        for key in keys:
            self._waiting.setdefault(key, set()).add(changed)
        try:
            yield changed
        finally:
            for key in keys:
                self._waiting[key].discard(changed)
                if not self._waiting[key]:
                    del self._waiting[key]

    def end_streams(self) -> None:
        """A server that is stopping waits for its open responses, and these never finish."""
        self.ending = True
        self._wake(self._waiting)

    async def _listen(self) -> None:
        async for key in self._db.listen("ntf_centre"):
            # An empty key follows each connection, before which anything may have been missed.
            self._wake([key] if key else self._waiting)

    def _wake(self, keys: Iterable[str]) -> None:
        for key in keys:
            for changed in self._waiting.get(key, ()):
                changed.set()

    async def aclose(self) -> None:
        if self._listener:
            self._listener.cancel()
            with suppress(asyncio.CancelledError):
                await self._listener


async def open_stream(
    runtime: Runtime, session: Session, last_event_id: UUID | None = None
) -> AsyncIterator[str]:
    """Checks the caller first, so that a refusal is a problem and not a broken stream."""
    async with session() as (_, caller):
        keys = [f"{caller.tenant}/{person or ''}" for person in items.recipients(caller)]
    return _events(runtime.resource(Watchers), keys, session, last_event_id)


async def _events(
    watchers: Watchers, keys: list[str], session: Session, resume_after: UUID | None
) -> AsyncIterator[str]:
    async def look() -> NoticePage:
        async with watchers.slots, session() as (tx, caller):
            return await items.list_notices(tx, caller, _NEWEST)

    # On an outage or a lost sign-in the stream ends, and the client's reconnection learns why.
    with watchers.watching(keys) as changed, suppress(NtfError):
        # Shielded, because cancelling a transaction part-way costs the pool its connection.
        page = await asyncio.shield(look())
        missed = [item for item in page.items if resume_after and item.id > resume_after]
        yield "".join([*map(_notice, reversed(missed)), _unread(page)])
        while not watchers.ending:
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), HEARTBEAT_SECONDS)
            changed.clear()
            before, page = page, await asyncio.shield(look())
            yield "".join(_changes(before, page)) or ": still here\n\n"
            await asyncio.sleep(_PAUSE_SECONDS)


def _changes(before: NoticePage, after: NoticePage) -> Iterator[str]:
    known = {item.id: item for item in before.items}
    for item in reversed(after.items):
        old = known.pop(item.id, None)
        if old is None and _within(before, item):
            yield _notice(item)
        elif old and old != item.model_copy(update={"status": old.status}):
            yield _event("changed", item)
    for item in known.values():
        if _within(after, item):
            yield _event("removed", {"id": item.id})
    if after.unread_count != before.unread_count:
        yield _unread(after)


def _within(page: NoticePage, item: Notice) -> bool:
    """False for one that is older than all of a full page, and so says nothing by its absence."""
    return page.next_cursor is None or item.id > page.items[-1].id


def _notice(item: Notice) -> str:
    return f"id: {item.id}\n{_event('notice', item)}"


def _unread(page: NoticePage) -> str:
    return _event("unread", {"unread_count": page.unread_count})


def _event(name: str, data: object) -> str:
    return f"event: {name}\ndata: {to_json(data, ensure_ascii=True).decode()}\n\n"
