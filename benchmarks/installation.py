"""NTF as it runs in production, on throwaway servers: real processes, and a module's SQL login."""

import asyncio
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import httpx
import psycopg
from psycopg.types.json import Jsonb

from cli.dev.servers.mailpit import Mailpit
from cli.dev.stack import Stack
from ntf import temporal
from ntf.config import Config
from ntf.db import migrate
from ntf.directory.tables import people
from ntf.runtime import Runtime, open_runtime
from ntf.submissions import producers
from ntf.tenants import NewTenant, create_tenant

STAFF = 1000
_PER_TRANSACTION = 100
_SUBMIT = "SELECT ntf.submit(%s, %s, body) FROM jsonb_array_elements(%s) body"


@dataclass(frozen=True)
class Installation:
    stack: Stack
    runtime: Runtime
    environment: dict[str, str]

    async def add_tenant(self, key: str) -> None:
        """With the people p0, p1 and so on, who all report to p0."""
        await create_tenant(self.runtime.db, NewTenant(key=key))
        staff = [
            {
                "id": f"p{n}",
                "name": f"Person {n}",
                "email": f"p{n}@example.com",
                "manager_id": "p0" if n else None,
            }
            for n in range(STAFF)
        ]
        async with self.runtime.db.tenant(key) as tx:
            await tx.execute(people.insert(), staff)
        producer = {"role": "module", "service": "payroll", "tenants": [key]}
        with migrate.as_owner(self.stack.owner_url) as owner:
            producers.grant(owner, producers.Producer.parse(producer))
            owner.exec_driver_sql("ANALYZE ntf.people")  # Autovacuum would, within a minute.

    async def submit(self, tenant: str, kind: str, bodies: Iterable[dict[str, Any]]) -> None:
        """Through `ntf.submit`, committing a hundred at a time."""
        connecting = psycopg.AsyncConnection.connect(
            self.stack.owner_url, options="-c role=module", autocommit=True
        )
        remaining = iter(bodies)
        async with await connecting as connection:
            while some := list(islice(remaining, _PER_TRANSACTION)):
                await connection.execute(_SUBMIT, (tenant, kind, Jsonb(some)))

    @contextmanager
    def process(self, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
        command = [sys.executable, "-m", "cli", *arguments]
        with subprocess.Popen(command, env=self.environment) as process:
            try:
                yield process
            finally:
                process.terminate()


@asynccontextmanager
async def installed(**settings: str) -> AsyncIterator[Installation]:
    """`settings` are those of `Config`, such as `smtp_url`."""
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        stack = cleanup.enter_context(Stack(folder, without=(Mailpit,)))
        migrate.upgrade(stack.owner_url)
        with psycopg.connect(stack.owner_url) as owner:
            owner.execute("CREATE ROLE module")
        settings |= {
            "database_url": stack.database_url,
            "secret": secrets.token_hex(32),
            "log_level": "WARNING",
        }
        environment = {
            **{k: v for k, v in os.environ.items() if not k.startswith(("NTF_", "TEMPORAL_"))},
            **{f"NTF_{name.upper()}": value for name, value in settings.items()},
            "TEMPORAL_ADDRESS": stack.temporal_address,
            "TEMPORAL_NAMESPACE": stack.temporal_namespace,
        }
        client = await temporal.connect(stack.temporal_address, stack.temporal_namespace)
        async with open_runtime(Config.model_validate(settings), client) as runtime:
            yield Installation(stack, runtime, environment)


async def until_ready(api: httpx.AsyncClient) -> None:
    async with asyncio.timeout(120):
        while True:
            with suppress(httpx.TransportError):
                if (await api.get("/readyz")).is_success:
                    return
            await asyncio.sleep(0.2)
