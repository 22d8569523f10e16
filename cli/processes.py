"""How the API and the worker start and stop."""

import asyncio
import gc
import logging
import signal
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress

import uvicorn
import uvloop
from fastapi import FastAPI
from temporalio.client import Client

from api import health
from api.problems import answer_errors_as_problems
from cli.common import NEEDS_UPGRADE
from ntf import temporal
from ntf.channels.accounts.lookup import default_accounts
from ntf.config import Config
from ntf.db import migrate
from ntf.errors import Invalid, NtfError, Unavailable
from ntf.notices.centre.stream import Watchers
from ntf.observability.logs import configure_logs
from ntf.observability.sdk import configure_sdk
from ntf.observability.traces import configure_traces
from ntf.runtime import Runtime, open_runtime
from ntf.secrets.check import require_secret
from ntf.secrets.uses import keep_reporting
from ntf.worker_roles import WorkerRole

log = logging.getLogger(__name__)


def run_api(config: Config, host: str, port: int) -> None:
    from api.app import create_app

    @asynccontextmanager
    async def api() -> AsyncIterator[None]:
        async with (
            open_runtime(config) as runtime,
            _checking_database(runtime),
            _serving(create_app(runtime), host, port, config.shutdown_seconds),
        ):
            yield

    _run("ntf-api", config, api, metrics=True)


def run_worker(config: Config, host: str, port: int | None, role: WorkerRole | None) -> None:
    from worker import running

    @asynccontextmanager
    async def worker() -> AsyncIterator[None]:
        async with (
            open_runtime(config, await _wait_for_temporal(config)) as runtime,
            _checking_database(runtime),
            running(runtime, role),
        ):
            if port is None:
                yield
            else:
                async with _serving(_probes(runtime), host, port, config.shutdown_seconds):
                    yield

    _run("ntf-worker", config, worker, metrics=port is not None)


def _run(
    name: str,
    config: Config,
    work: Callable[[], AbstractAsyncContextManager[None]],
    *,
    metrics: bool,
) -> None:
    async def main() -> None:
        stop = asyncio.Event()
        started = False

        async def live() -> None:
            nonlocal started
            async with work():
                started = True
                gc.freeze()  # What start-up made stays for good, so collections can skip it.
                log.info("%s is running", name)
                await stop.wait()
                log.info("%s is finishing what is in hand", name)

        task = asyncio.create_task(live())
        for number in (signal.SIGINT, signal.SIGTERM):
            loop = asyncio.get_running_loop()
            loop.add_signal_handler(number, lambda: stop.set() if started else task.cancel())
        with suppress(asyncio.CancelledError):
            await task
        log.info("%s has stopped", name)

    default_accounts(config)  # A mistake in these should stop the start, not the first send.
    configure_logs(config)
    configure_sdk(metrics=metrics)
    configure_traces(name)
    uvloop.run(main())


async def _wait_for_temporal(config: Config) -> Client:
    """Servers come up in any order, so a worker waits for Temporal and its namespace."""
    while True:
        problem = await temporal.diagnose(await temporal.connect(lazy=True))
        if problem is None:
            with suppress(Unavailable):
                return await temporal.connect(payload_keys=config.payload_keys)
        log.warning("Waiting for Temporal. %s", problem or "It has gone again.")
        await asyncio.sleep(1)


@asynccontextmanager
async def _checking_database(runtime: Runtime) -> AsyncIterator[None]:
    """Refuses an old schema or a wrong secret. During an outage the process starts unchecked."""
    checked = False
    try:
        if not await _schema_is_current(runtime):
            raise Invalid(NEEDS_UPGRADE)
        await require_secret(runtime)
        checked = True
    except Unavailable as error:
        log.warning("Starting without PostgreSQL: %s", error)

    async def watch_secret() -> None:
        if not checked:
            await _stop_if_secret_is_wrong(runtime)
        await keep_reporting(runtime)

    watching = asyncio.create_task(watch_secret())
    try:
        yield
    finally:
        watching.cancel()
        with suppress(asyncio.CancelledError):
            await watching


async def _stop_if_secret_is_wrong(runtime: Runtime) -> None:
    while True:
        await asyncio.sleep(1)
        try:
            if await _schema_is_current(runtime):
                return await require_secret(runtime)
        except Unavailable:
            continue
        except NtfError:
            signal.raise_signal(signal.SIGTERM)  # to finish what is in hand first
            raise


async def _schema_is_current(runtime: Runtime) -> bool:
    return await asyncio.to_thread(migrate.is_current, runtime.config.database_url)


def _probes(runtime: Runtime) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.runtime = runtime
    answer_errors_as_problems(app)
    app.include_router(health.router)
    return app


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """`_run` handles signals, so that the runtime closes after the last request."""
        yield


@asynccontextmanager
async def _serving(app: FastAPI, host: str, port: int, grace: int) -> AsyncIterator[None]:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise Invalid(f"Cannot listen on {host}:{port}: {error.strerror}") from None
    server = _Server(
        uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            # Longer than load balancers keep a connection idle, or they would reuse a closed one.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=grace,
        )
    )
    async with asyncio.TaskGroup() as group:
        group.create_task(server.serve([listener]))
        yield
        app.state.runtime.resource(Watchers).end_streams()
        server.should_exit = True
