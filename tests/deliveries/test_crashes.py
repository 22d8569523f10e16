"""A real worker process and a Temporal server of its own, both killed part-way."""

import asyncio
import subprocess
from collections import Counter
from contextlib import ExitStack

from api.app import create_app
from cli.dev.servers.mailpit import Mailpit
from cli.dev.stack import Stack
from ntf.config import Config
from ntf.db import migrate
from ntf.deliveries.lanes import SENDS_PER_LANE
from ntf.runtime import open_runtime
from tests.support.commands import NTF, environment
from tests.support.deliveries import stored
from tests.support.org import Org
from tests.support.receiver import Receiver
from tests.support.waiting import eventually
from tests.support.webhooks import publish, subscribe


async def test_every_event_arrives_though_worker_and_temporal_are_killed(tmp_path, config):
    def start_worker():
        process = cleanup.enter_context(subprocess.Popen([NTF, "worker"], env=variables))
        cleanup.callback(process.kill)
        return process

    async def part_way():
        recorded = len(await stored(org, status="SENT"))
        return recorded == 40 and len(receiver.requests) == 40 + SENDS_PER_LANE

    async def finished():
        return len(await stored(org, status="SENT")) == 100

    with ExitStack() as cleanup:
        stack = cleanup.enter_context(Stack(tmp_path, without=(Mailpit,)))
        migrate.upgrade(stack.owner_url)
        settings = {
            "database_url": stack.database_url,
            "secret": config.secret.get_secret_value(),
            "allowed_networks": "127.0.0.1/32",
        }
        variables = environment(
            TEMPORAL_ADDRESS=stack.temporal_address,
            TEMPORAL_NAMESPACE=stack.temporal_namespace,
            **{f"NTF_{name.upper()}": value for name, value in settings.items()},
        )
        async with open_runtime(Config(**settings)) as runtime, Receiver.running() as receiver:
            org = await Org.create(runtime, create_app(runtime))
            await subscribe(org, receiver.url)
            ids = await publish(org, 100)
            receiver.script, receiver.status = [204] * 40, b""  # Then it never answers.
            worker = start_worker()
            await eventually(part_way, seconds=90)

            worker.kill()
            stack.temporal.kill()
            receiver.status = 204
            start_worker()
            await asyncio.to_thread(stack.temporal.start)
            await eventually(finished, seconds=90)

    arrivals = Counter(request.headers["webhook-id"] for request in receiver.requests)
    assert set(arrivals) == {str(id) for id in ids}
    assert arrivals.total() == 100 + SENDS_PER_LANE  # Only those in flight were repeated.
