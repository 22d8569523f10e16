"""Two workers and two API processes on the embedded servers, and the ways to hurt them."""

import asyncio
import os
import shutil
import signal
from contextlib import asynccontextmanager, suppress

import psycopg

from cli.common import load_config
from cli.dev import sample
from cli.dev.environment import variables_for
from cli.dev.folder import forget_own_settings
from cli.dev.servers.server import start_all
from cli.dev.servers.service import Service
from ntf.access import tokens
from ntf.db import migrate
from ntf.runtime import open_runtime
from tests.chaos.script import ABOVE, FINANCE, HEADS, LINES, WIPE
from tests.support.commands import run_ntf

# Real gaps between attempts run to hours. Only their length is changed.
RETRY_SECONDS = [1, 2, 3] + [5] * 16


class Cluster:
    def __init__(self, stack):
        self.stack = stack
        self.variables = variables_for(stack) | {"NTF_NOTICE_RETRY_SECONDS": str(RETRY_SECONDS)}
        self.apis, self.workers = (
            [
                Service(stack.data_dir, role, stack.ports.reserve(), self.variables, f"{role}-{n}")
                for n in (1, 2)
            ]
            for role in ("api", "worker")
        )
        self.services = [*self.apis, *self.workers]
        self.tokens = {}  # by tenant and caller

    async def start(self, tenants):
        forget_own_settings()
        os.environ.update(self.variables)
        migrate.upgrade(self.stack.owner_url)
        async with open_runtime(load_config()) as runtime:
            for tenant in tenants:
                await sample.load_directory(runtime, tenant)
                async with runtime.db.tenant(tenant) as tx:
                    await self._mint_tokens(tx)
        await asyncio.to_thread(start_all, self.services)

    async def _mint_tokens(self, tx):
        for person in {"cleo", FINANCE}.union(*LINES, ABOVE.values(), HEADS.values()):
            self.tokens[tx.tenant, person] = await tokens.mint(tx, person=person)
        self.tokens[tx.tenant, "module"] = await tokens.mint(tx, service="module", roles=["module"])

    async def strike(self, fault, module):
        """Returns what it did, once everything is up again."""
        if fault.kind == WIPE:
            return await self._wipe_temporal(fault, module)
        how, what = fault.kind
        replicas = {"api": self.apis, "worker": self.workers}.get(what)
        victim = replicas[fault.replica] if replicas else getattr(self.stack, what)
        async with self._down(how, [victim]):
            await asyncio.sleep(fault.down_seconds)
        return f"{how} {victim.name}"

    def outage(self, how, what):
        return self._down(how, self.workers if what == "workers" else [self.stack.temporal])

    @asynccontextmanager
    async def _down(self, how, victims):
        # PostgreSQL serves each connection in a process of its own.
        backends = self._backends() if (how, victims) == ("frozen", [self.stack.postgres]) else []
        _signal_all(backends, signal.SIGSTOP)
        for victim in victims:
            assert victim.running, victim.failure("had stopped by itself")
            if how == "frozen":
                victim.send_signal(signal.SIGSTOP)
            else:
                await asyncio.to_thread(victim.kill)
        try:
            yield
        finally:
            _signal_all(backends, signal.SIGCONT)
            for victim in victims:
                victim.send_signal(signal.SIGCONT)
            await asyncio.to_thread(start_all, victims)

    def _backends(self):
        with psycopg.connect(self.stack.owner_url) as connection:
            others = "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
            return [pid for (pid,) in connection.execute(others)]

    async def _wipe_temporal(self, fault, module):
        # With the module and the mail server down, callbacks and e-mails are owed when it happens.
        module.down = True
        await asyncio.to_thread(self.stack.mailpit.kill)
        await asyncio.sleep(fault.down_seconds)
        await asyncio.to_thread(self.stack.temporal.kill)
        shutil.rmtree(self.stack.temporal.folder)
        await asyncio.to_thread(start_all, self.stack.servers)
        module.down = False
        repair = await asyncio.to_thread(run_ntf, "repair", seconds=600, **self.variables)
        assert repair.returncode == 0, repair.stderr
        return f"deleted Temporal's database; ntf repair said {repair.stdout.splitlines()}"


def _signal_all(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
