"""A webhook receiver on loopback that answers as it is told."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass


@dataclass
class Received:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """Takes its answers from `script`, then from `status`. Clear `open` to make it hang."""

    def __init__(self):
        self.requests = []
        self.script = []
        self.status = 204
        self.connections = 0
        self.open = asyncio.Event()
        self.open.set()
        self._serving = set()

    @classmethod
    @asynccontextmanager
    async def running(cls, tls=None):
        receiver = cls()
        server = await asyncio.start_server(receiver._serve, "127.0.0.1", 0, ssl=tls)
        receiver.port = server.sockets[0].getsockname()[1]
        receiver.url = f"http://127.0.0.1:{receiver.port}/hook"
        try:
            yield receiver
        finally:
            server.close()
            receiver.open.set()
            for writer in receiver._serving:
                writer.close()

    async def _serve(self, reader, writer):
        self.connections += 1
        self._serving.add(writer)
        with suppress(asyncio.IncompleteReadError, OSError):
            while True:
                start, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = {k.lower(): v for k, v in (line.split(": ", 1) for line in lines)}
                body = await reader.readexactly(int(headers["content-length"]))
                self.requests.append(Received(start.split()[1], headers, body))
                await self.open.wait()
                answer = self.script.pop(0) if self.script else self.status
                if not isinstance(answer, bytes):
                    answer = f"HTTP/1.1 {answer}\r\ncontent-length: 0\r\n\r\n".encode()
                writer.write(answer)
        writer.close()
