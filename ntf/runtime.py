"""What one process shares between its requests, activities and commands."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, Protocol, TypeVar, cast

from temporalio.client import Client

from ntf import temporal
from ntf.config import Config
from ntf.db import Database
from ntf.secrets import Secrets


class Resource(Protocol):
    async def aclose(self) -> None: ...


R = TypeVar("R", bound=Resource)


class Runtime:
    def __init__(self, config: Config, client: Client) -> None:
        self.config = config
        self.temporal = client
        self.db = Database(
            config.database_url, config.database_pool_size, config.database_listen_url
        )
        other = config.other_secret.get_secret_value() if config.other_secret else None
        self.secrets = Secrets(config.secret.get_secret_value(), other)
        self._resources: dict[Any, Resource] = {}

    def resource(self, kind: Callable[["Runtime"], R]) -> R:
        """The process's one `kind`, such as a connection pool: made on first use, closed last."""
        if kind not in self._resources:
            self._resources[kind] = kind(self)
        return cast(R, self._resources[kind])

    async def aclose(self) -> None:
        # A copy, since work that finishes meanwhile may ask for a resource for the first time.
        for resource in reversed(list(self._resources.values())):
            await resource.aclose()
        await self.db.aclose()


@asynccontextmanager
async def open_runtime(config: Config, client: Client | None = None) -> AsyncIterator[Runtime]:
    client = client or await temporal.connect(payload_keys=config.payload_keys, lazy=True)
    runtime = Runtime(config, client)
    try:
        yield runtime
    finally:
        await runtime.aclose()
