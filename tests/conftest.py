"""Real PostgreSQL, Temporal and Mailpit, started once.

`org` is a fresh tenant served by a running worker. `idle_org` lives in a database and namespace
that no worker serves, for tests that move the outbox and the clock themselves.
"""

import asyncio
import gc
import secrets
from contextlib import asynccontextmanager

import psycopg
import pytest
from google.protobuf.duration_pb2 import Duration
from psycopg.conninfo import make_conninfo
from temporalio.api.workflowservice.v1 import RegisterNamespaceRequest

import worker
from api.app import create_app
from cli.dev.stack import Stack
from ntf import temporal
from ntf.config import Config
from ntf.db import migrate
from ntf.runtime import open_runtime
from tests.support.org import Org
from tests.support.receiver import Receiver

gc.set_threshold(20_000)  # Fewer collections make the run quicker.

# These go first, so that no core waits for one of them at the end.
SLOW = ("test_every_form", "test_fuzzing", "test_dev", "test_rolling_upgrade", "tests/production")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not any(name in item.location[0] for name in SLOW))
    gc.freeze()


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack")) as started:
        migrate.upgrade(started.owner_url)
        with psycopg.connect(started.owner_url, dbname="postgres", autocommit=True) as connection:
            connection.execute("CREATE DATABASE idle TEMPLATE ntf")
        yield started


@pytest.fixture(scope="session")
def config(stack):
    return Config(
        database_url=stack.database_url,
        database_owner_url=stack.owner_url,
        secret=secrets.token_hex(32),
        smtp_url=f"smtp://127.0.0.1:{stack.smtp_port}",
        allowed_networks="127.0.0.1/32",
    )


@asynccontextmanager
async def in_own_task(context):
    """pytest enters and leaves a fixture in different tasks, which a task group forbids."""
    entered, finished = asyncio.Event(), asyncio.Event()

    async def hold():
        async with context:
            entered.set()
            await finished.wait()

    task = asyncio.create_task(hold())
    task.add_done_callback(lambda _: entered.set())
    await entered.wait()
    try:
        if not task.done():
            yield
    finally:
        finished.set()
        await task


@pytest.fixture(scope="session")
async def runtime(stack, config):
    client = await temporal.connect(stack.temporal_address, stack.temporal_namespace)
    async with open_runtime(config, client) as opened, in_own_task(worker.running(opened)):
        yield opened


@pytest.fixture(scope="session")
async def idle_runtime(stack, config):
    client = await temporal.connect(stack.temporal_address, "idle")
    day = Duration(seconds=86400)
    await client.workflow_service.register_namespace(
        RegisterNamespaceRequest(namespace="idle", workflow_execution_retention_period=day)
    )
    urls = {
        "database_url": make_conninfo(stack.database_url, dbname="idle"),
        "database_owner_url": make_conninfo(stack.owner_url, dbname="idle"),
    }
    async with open_runtime(config.model_copy(update=urls), client) as opened:
        yield opened


@pytest.fixture(scope="session")
def app(runtime):
    return create_app(runtime)


@pytest.fixture(scope="session")
def idle_app(idle_runtime):
    return create_app(idle_runtime)


@pytest.fixture
async def org(runtime, app):
    return await Org.create(runtime, app)


@pytest.fixture
async def idle_org(idle_runtime, idle_app):
    return await Org.create(idle_runtime, idle_app)


@pytest.fixture
async def receiver():
    async with Receiver.running() as running:
        yield running
