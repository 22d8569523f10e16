"""The base of providers whose client library blocks."""

import asyncio
from abc import abstractmethod
from concurrent.futures import ThreadPoolExecutor

from ntf.channels.provider import Answer, Message, Provider, SettingsT
from ntf.net.addresses import AddressGuard

THREADS = 8


class BlockingProvider(Provider[SettingsT]):
    """Sends from threads of its own, so that a slow account holds up no other."""

    def __init__(self, settings: SettingsT, guard: AddressGuard) -> None:
        super().__init__(settings, guard)
        self._threads = ThreadPoolExecutor(THREADS, thread_name_prefix=self.label)

    @abstractmethod
    def send_blocking(self, message: Message) -> Answer: ...

    async def send(self, message: Message) -> Answer:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._threads, self.send_blocking, message)

    async def close(self) -> None:
        self._threads.shutdown(wait=False)
