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

import worker
from api.app import create_app
from cli.dev.stack import Stack
from ntf import temporal
from ntf.config import Config
from ntf.db import migrate
from ntf.runtime import open_runtime
from tests.releases.states import populate
from tests.releases.surface import public_surface
from tests.support.desk import Desk
from tests.support.org import Org

# It protects only the made-up tenant in the dump.
SECRET = "the secret of the release fixtures"


async def histories(client):
    for name in worker.SCHEDULES:
        await client.execute_workflow(name, id=name, task_queue=temporal.TASK_QUEUE)
    found = defaultdict(list)
    async for history in client.list_workflows().map_histories():
        kind = history.events[0].workflow_execution_started_event_attributes.workflow_type.name
        found[kind].append({"id": history.workflow_id, "history": history.to_json_dict()})
    longest = {
        kind: sorted(some, key=lambda run: -len(str(run)))[:30] for kind, some in found.items()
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
