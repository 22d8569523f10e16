"""Records what this release stores and offers, for every later one to be tested against.

python -m tests.releases.record VERSION
"""

import asyncio
import gzip
import json
import re
import socket
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import sqlalchemy as sa

import worker
from api.app import create_app
from cli.dev.stack import Stack
from ntf import temporal
from ntf.config import Config
from ntf.db import migrate
from ntf.deliveries.tables import deliveries
from ntf.runtime import open_runtime
from tests.releases.surface import public_surface
from tests.support.desk import HR, MANAGER, Desk, named, ok
from tests.support.org import Org
from tests.support.waiting import eventually

# It protects only the made-up tenant in the dump.
SECRET = "the secret of the release fixtures"


async def populate(desk):
    """One request in each state, named after it."""
    await desk.register()
    await desk.chain(MANAGER, HR | {"mode": "ALL", "condition": "days > 5"})
    quick = {"escalate_after_hours": 0.0002, "max_levels": 1}
    await desk.chain(MANAGER | quick, key="device")
    await desk.chain(named("eve", use_fallback=False), key="overtime")
    days = {"starts_on": "2026-01-01", "ends_on": "2035-12-31"}
    ok(await desk.call("ada", "PATCH", "/settings", {"delegation.max_days": 3660}))
    ok(await desk.call("max", "POST", "/delegations", {"delegate": "pia", **days}))

    async with desk.module_running():
        done = await desk.start(subject="cancellable", cancellable_until="2999-01-01T00:00:00Z")
        await desk.workflow(done).signal("approve", {"actor": "max"})
        await desk.workflow(done).result()
        cancelled = await desk.start(subject="cancelled")
        await desk.workflow(cancelled).cancel()
        await desk.workflow(cancelled).result()
    await desk.decide("max", await desk.start(subject="handler owed"))
    await desk.decide("max", await desk.start(subject="sent back"), "send-back", "Which days?")
    halfway = await desk.start(subject="halfway", context={"days": 9})
    await desk.decide("pia", halfway)
    await desk.decide("hana", halfway)
    await desk.start(request_type="overtime", subject="blocked")
    stuck = await desk.start(request_type="device", subject="stuck")
    await desk.until(stuck, lambda found: found["stuck"])

    body = desk.body(subject="waiting", tenant=desk.org.tenant)
    options = {"id": desk.workflow(body).id, "task_queue": "ntf"}
    waiting = await desk.temporal.start_workflow("Approval", body, **options)
    await waiting.signal("approve")
    await waiting.execute_update("start", body)

    async def retrying():
        async with desk.org.tx() as tx:
            return await tx.first(sa.select(deliveries).where(deliveries.c.attempts > 1))

    await eventually(retrying)


async def histories(client):
    for name in worker.SCHEDULES:
        await client.execute_workflow(name, id=name, task_queue=temporal.TASK_QUEUE)
    found = defaultdict(list)
    async for history in client.list_workflows().map_histories():
        kind = history.events[0].workflow_execution_started_event_attributes.workflow_type.name
        found[kind].append({"id": history.workflow_id, "history": history.to_json_dict()})
    longest = {
        kind: sorted(some, key=lambda run: -len(str(run)))[:12] for kind, some in found.items()
    }
    text = json.dumps([run for some in longest.values() for run in some])
    return re.sub(rf"\d+@{re.escape(socket.gethostname())}", "recorder", text)


async def record(stack, folder):
    migrate.upgrade(stack.owner_url)
    # Nothing listens on this port, so e-mails are still being retried when the dump is taken.
    unreachable = f"smtp://127.0.0.1:{stack.ports.reserve()}"
    config = Config(database_url=stack.database_url, secret=SECRET, smtp_url=unreachable)
    client = await temporal.connect(stack.temporal_address, stack.temporal_namespace)
    async with open_runtime(config, client) as runtime:
        app = create_app(runtime)
        async with worker.running(runtime):
            await populate(await Desk.open(await Org.create(runtime, app)))
            recorded = await histories(client)
    command = [stack.bin_dir / "pg_dump", stack.owner_url]
    dump = await asyncio.to_thread(subprocess.check_output, command)
    folder.mkdir()
    (folder / "database.sql.gz").write_bytes(gzip.compress(dump))
    (folder / "histories.json.gz").write_bytes(gzip.compress(recorded.encode()))
    surface = "\n".join(sorted(public_surface(app)))
    (folder / "surface.txt.gz").write_bytes(gzip.compress(surface.encode()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data, Stack(Path(data)) as started:
        asyncio.run(record(started, Path(__file__).with_name(sys.argv[1])))
