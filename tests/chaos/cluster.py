"""Two workers and two API processes on the embedded servers, and the ways to hurt them."""

import asyncio
import os
import shutil
import signal
from contextlib import asynccontextmanager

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
        self.tokens = {}

    async def start(self):
        forget_own_settings()
        os.environ.update(self.variables)
        migrate.upgrade(self.stack.owner_url)
        async with open_runtime(load_config()) as runtime:
            await sample.load_directory(runtime)
            async with runtime.db.tenant(sample.TENANT) as tx:
                for person in {"cleo", FINANCE}.union(*LINES, ABOVE.values(), HEADS.values()):
                    self.tokens[person] = await tokens.mint(tx, person=person)
                self.tokens["module"] = await tokens.mint(tx, service="module", roles=["module"])
        await asyncio.to_thread(start_all, self.services)

    async def strike(self, fault, module):
        """Returns what it did, once everything is up again."""
        if fault.kind == WIPE:
            return await self._wipe_temporal(fault, module)
        replicas = {"api": self.apis, "worker": self.workers}.get(fault.kind)
        victim = replicas[fault.replica] if replicas else getattr(self.stack, fault.kind)
        assert victim.running, victim.failure("had stopped by itself")
        await asyncio.to_thread(victim.kill)
        await asyncio.sleep(fault.down_seconds)
        await asyncio.to_thread(victim.start)
        return f"killed {victim.name}"

    @asynccontextmanager
    async def outage(self, how, what):
        victims = self.workers if what == "workers" else [self.stack.temporal]
        for victim in victims:
            assert victim.running, victim.failure("had stopped by itself")
            if how == "frozen":
                victim.send_signal(signal.SIGSTOP)
            else:
                await asyncio.to_thread(victim.kill)
        try:
            yield
        finally:
            for victim in victims:
                victim.send_signal(signal.SIGCONT)
            await asyncio.to_thread(start_all, victims)

    async def _wipe_temporal(self, fault, module):
        # With the module and the mail server down, callbacks and e-mails are owed when it happens.
        module.down = True
        await asyncio.to_thread(self.stack.mailpit.kill)
        await asyncio.sleep(fault.down_seconds)
        await asyncio.to_thread(self.stack.temporal.kill)
        shutil.rmtree(self.stack.temporal.folder)
        await asyncio.to_thread(start_all, self.stack.servers)
        module.down = False
        repair = await asyncio.to_thread(run_ntf, "repair", **self.variables)
        assert repair.returncode == 0, repair.stderr
        return f"deleted Temporal's database; ntf repair said {repair.stdout.splitlines()}"
