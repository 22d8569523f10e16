"""An SMTP server and an HTTP server that only count, each in a process of its own."""

import asyncio
import multiprocessing
import socket
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from ctypes import c_long
from dataclasses import dataclass
from typing import Any

import uvicorn
import uvloop
from aiosmtpd.smtp import SMTP

_STALL_SECONDS = 120


@dataclass(frozen=True)
class Sink:
    port: int
    received: c_long

    async def rate(self, send: Callable[[int], Awaitable[object]], count: int) -> float:
        """Messages a second, from the first call of `send` until the last has arrived here."""
        goal, began = self.received.value + count, time.perf_counter()
        await send(count)
        await self.reaches(goal)
        return count / (time.perf_counter() - began)

    async def reaches(self, goal: int) -> None:
        seen, moved_at = self.received.value, time.monotonic()
        while (now := self.received.value) < goal:
            if now > seen:
                seen, moved_at = now, time.monotonic()
            elif time.monotonic() - moved_at > _STALL_SECONDS:
                raise TimeoutError(f"{goal - now} messages never arrived")
            await asyncio.sleep(0.01)


@contextmanager
def running(serve: Callable[[socket.socket, c_long], None]) -> Iterator[Sink]:
    context = multiprocessing.get_context("spawn")
    received = context.RawValue(c_long)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = context.Process(target=serve, args=(listener, received), daemon=True)
        process.start()
        try:
            yield Sink(listener.getsockname()[1], received)
        finally:
            process.kill()
            process.join()


def smtp(listener: socket.socket, received: c_long) -> None:
    class Counter:
        async def handle_DATA(self, *_: object) -> str:
            received.value += 1
            return "250 OK"

    async def serve() -> None:
        loop = asyncio.get_running_loop()
        server = await loop.create_server(lambda: SMTP(Counter(), hostname="sink"), sock=listener)
        await server.serve_forever()

    uvloop.run(serve())


def http(listener: socket.socket, received: c_long) -> None:
    async def app(_: Any, receive: Any, send: Any) -> None:
        while (await receive()).get("more_body"):
            pass
        received.value += 1
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})

    uvicorn.Server(uvicorn.Config(app, lifespan="off", log_level="error")).run([listener])
