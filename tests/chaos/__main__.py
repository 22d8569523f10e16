"""Runs the script, waits for NTF to settle, checks it, and then checks the checker."""

import argparse
import asyncio
import logging
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from temporalio.worker import Worker

from cli.dev.servers.server import stop_all
from cli.dev.stack import Stack
from ntf import temporal
from ntf.config import Config
from ntf.observability.logs import configure_logs
from ntf.observability.sdk import configure_sdk
from tests.chaos.checker import Checker
from tests.chaos.cluster import Cluster
from tests.chaos.load import Load
from tests.chaos.planted import PLANTED
from tests.chaos.script import FEWEST_APPROVALS, write_script
from tests.chaos.witnesses import MODULE_QUEUE, Mailboxes, Module
from tests.support.receiver import Receiver

AT_ONCE = 50
BEGAN = time.monotonic()


def say(text):
    print(f"{time.monotonic() - BEGAN:6.1f} s  {text}", flush=True)


async def drive(cluster, load, module, requests, faults):
    """Requests wait for the fault before them, so every fault meets work in flight."""
    room, striking = asyncio.Semaphore(AT_ONCE), asyncio.Lock()

    async def outage(fault):
        async with cluster.outage(*fault.kind):
            await asyncio.gather(*map(load.play, fault.requests))
            await asyncio.sleep(fault.down_seconds)
        during, usual = (1000 * median(load.seconds[key] or [0]) for key in (fault.kind, None))
        return f"{' '.join(fault.kind)}: a call took {during:.0f} ms, and usually {usual:.0f} ms"

    async def strike(index, fault):
        await asyncio.sleep(fault.after_seconds)
        in_flight = load.in_flight
        did = await (outage(fault) if fault.requests else cluster.strike(fault, module))
        say(f"At request {index}, with {in_flight} in flight, {did}")
        striking.release()

    async with asyncio.TaskGroup() as group:
        for index, request in enumerate(requests):
            await room.acquire()
            if index in faults:
                await striking.acquire()
                group.create_task(strike(index, faults[index]))
            group.create_task(load.play(request)).add_done_callback(lambda _: room.release())


async def settle(checker, patience):
    deadline = time.monotonic() + patience
    while True:
        verdicts = await checker.check()
        mendable = [v for name, v in verdicts.items() if v.problems and name != "answers"]
        if not mendable or time.monotonic() > deadline:
            return verdicts
        await asyncio.sleep(2)


def report(verdicts):
    for name, verdict in verdicts.items():
        print(f"{'FAIL' if verdict.problems else 'ok':<5} {name:<10} {verdict.counted}")
        for problem in verdict.problems[:10]:
            print(f"{'':17}{problem}")
    return not any(verdict.problems for verdict in verdicts.values())


async def planted_faults_are_caught(checker):
    caught = []
    for name, plant in PLANTED.items():
        clean = not (await checker.check(name))[name].problems
        await plant(checker)
        caught.append(clean and bool((await checker.check(name))[name].problems))
        print(f"{'ok' if caught[-1] else 'FAIL':<5} {'planted':<10} {plant.__name__}")
    return all(caught)


async def run(cluster, options):
    tenants = [f"tenant{number}" for number in range(options.tenants)]
    requests, faults = write_script(options.seed, options.approvals, tenants)
    await cluster.start(tenants)
    module, mailboxes = Module(), Mailboxes(cluster.stack.mailpit_url)
    load = Load(cluster, mailboxes, options.patience)
    worker = Worker(
        await temporal.connect(), task_queue=MODULE_QUEUE, activities=module.activities()
    )
    async with Receiver.running() as receiver, worker:
        secrets = {tenant: await load.set_up(tenant, receiver.url) for tenant in tenants}
        size = f"{len(requests)} approvals, {len(tenants)} tenants and {len(faults)} faults"
        say(f"Seed {options.seed}: {size}")
        watching = asyncio.create_task(mailboxes.watch())
        await drive(cluster, load, module, requests, faults)
        watching.cancel()

        say("Waiting for the last handlers and messages")
        requests += [request for fault in faults.values() for request in fault.requests]
        owner_url = cluster.stack.owner_url
        checker = Checker(owner_url, requests, load, module, mailboxes, receiver, secrets)
        verdicts = await settle(checker, options.patience)
        say("Checked")
        for server in cluster.services:
            assert server.running, server.failure("stopped by itself")
        return report(verdicts) and await planted_faults_are_caught(checker)


def main():
    parser = argparse.ArgumentParser(prog="make chaos")
    parser.add_argument("--approvals", type=int, default=1000)
    parser.add_argument("--tenants", type=int, default=2)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--patience", type=int, default=300, help="seconds to wait for anything")
    options = parser.parse_args()
    if options.approvals < FEWEST_APPROVALS:
        parser.error(f"--approvals must be {FEWEST_APPROVALS} or more, to fit every kind of fault")
    if options.tenants < 1:
        parser.error("--tenants must be 1 or more")
    # This process's own Temporal worker would report every outage.
    configure_logs(Config.model_construct())
    configure_sdk(metrics=False)
    logging.disable(logging.ERROR)

    folder = Path(tempfile.mkdtemp(prefix="ntf-chaos-"))
    say(f"Starting in {folder}, which is kept if the run fails")
    with Stack(folder) as stack:
        cluster = Cluster(stack)
        try:
            passed = asyncio.run(run(cluster, options))
        finally:
            stop_all(cluster.services)
    if not passed:
        sys.exit(1)
    shutil.rmtree(folder)


main()
