"""A page that takes a while to make.

It is preceded by comments such as `<!--50/1000-->`, which progress.js draws as a bar. Without
scripts it is a page like any other. The work stops when its reader leaves.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable

from fastapi import Response
from fastapi.responses import StreamingResponse

from api.console.visits import PersonVisit
from ntf.approvals.changing.batches import Batches


def with_progress(visit: PersonVisit, draw: Callable[[Batches], Awaitable[Response]]) -> Response:
    """The status is sent before `draw` runs, so it has to show its own refusals."""
    reports: asyncio.Queue[str | None] = asyncio.Queue()

    def report(done: int, total: int) -> None:
        reports.put_nowait(f"<!--{done}/{total}-->")

    async def body() -> AsyncIterator[str | bytes]:
        batches = Batches(visit.runtime, visit.caller.tenant, visit.actions.session, report)
        drawing = asyncio.ensure_future(draw(batches))
        drawing.add_done_callback(lambda _: reports.put_nowait(None))
        try:
            while comment := await reports.get():
                yield comment
            yield bytes(drawing.result().body)
        finally:
            drawing.cancel()

    return StreamingResponse(body(), media_type="text/html", headers={"X-Accel-Buffering": "no"})
