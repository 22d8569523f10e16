"""What `ntf dev` does: start everything, say where it is, and keep it running."""

import asyncio
import os
import shlex
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

from rich.text import Text

from cli.common import load_config, owner_url
from cli.dev import folder, sample
from cli.dev.environment import variables_for
from cli.dev.errors import StackError
from cli.dev.servers.ports import HOST
from cli.dev.servers.postgres import Postgres, is_embedded_url
from cli.dev.servers.server import Server, start_all, stop_all
from cli.dev.servers.service import Service
from cli.dev.servers.temporal import Temporal
from cli.dev.stack import Stack
from cli.dev.terminal import console, show_progress, until_interrupted
from ntf import temporal
from ntf.config import Config
from ntf.db import migrate
from ntf.runtime import open_runtime

USUAL_PORT = 8000
_REPLACED_BY: dict[type[Server], str] = {Postgres: "NTF_DATABASE_URL", Temporal: "TEMPORAL_ADDRESS"}
# Kept out of `env`, so that an `ntf api` started with that file behaves as in production.
_OURS_ALONE = {"NTF_DEV": "true", "NTF_LOG_FORMAT": "text", "NTF_SHUTDOWN_SECONDS": "1"}


def run(data_dir: Path, port: int | None) -> None:
    if is_embedded_url(os.environ.get("NTF_DATABASE_URL", ""), data_dir):
        # This shell has loaded the `env` of an earlier run, which names no outside server.
        folder.forget_own_settings()
    outside = [server for server, variable in _REPLACED_BY.items() if os.environ.get(variable)]
    stack = Stack(
        data_dir, usual_ports=True, first_port=port, without=outside, progress=show_progress
    )
    with until_interrupted(), stack:
        api_port = port or stack.ports.reserve(USUAL_PORT)
        variables = _settle_variables(stack, api_port)
        config = load_config()
        _prepare_database(config)
        services = [
            Service(stack.data_dir, "api", api_port, variables),
            Service(stack.data_dir, "worker", stack.ports.reserve(), variables),
        ]
        try:
            show_progress("Starting the API and the worker")
            start_all(services)
            asyncio.run(_load_sample(config))
            folder.write_env(stack.data_dir, variables)
            _welcome(stack, variables)
            _supervise([*stack.servers, *services])
        finally:
            show_progress("Stopping")
            folder.remove_env(stack.data_dir)
            stop_all(services)


def _settle_variables(stack: Stack, api_port: int) -> dict[str, str]:
    """Puts the stack's settings into this process's environment, and returns all that apply."""
    prefixes = ("NTF_",) if stack.temporal in stack.servers else ("NTF_", "TEMPORAL_")
    given = {
        name: value for name, value in os.environ.items() if name.startswith(prefixes) and value
    }
    if stack.postgres in stack.servers:
        given.pop("NTF_DATABASE_OWNER_URL", None)
    if given.get("NTF_URL", "").startswith(f"http://{HOST}:"):
        del given["NTF_URL"]  # Only a proxy's address can be better than the one served here.
    variables = {"NTF_URL": f"http://{HOST}:{api_port}"} | variables_for(stack) | given
    folder.forget_own_settings()
    os.environ.update(_OURS_ALONE | variables)
    return variables


def _prepare_database(config: Config) -> None:
    url = owner_url(config)
    if not migrate.is_current(url):
        show_progress("Preparing the database")
        migrate.upgrade(url)
    asyncio.run(_reach_temporal())


async def _reach_temporal() -> None:
    """The worker would wait in silence for an outside server that is not there."""
    client = await temporal.connect(lazy=True)
    if problem := await temporal.diagnose(client):
        raise StackError(problem)


async def _load_sample(config: Config) -> None:
    async with open_runtime(config) as runtime:
        await sample.load(runtime, show_progress)


def _welcome(stack: Stack, variables: Mapping[str, str]) -> None:
    data_dir, url = stack.data_dir, variables["NTF_URL"]
    console.print("\nNTF is ready.\n", style="bold green")
    for label, address in {
        "Console": url,
        "API": f"{url}/v1/ntf, described at {url}/openapi.json",
        "E-mail": variables["NTF_MAILPIT_URL"],
        "Temporal UI": variables.get("NTF_TEMPORAL_UI_URL"),
        "Temporal": variables["TEMPORAL_ADDRESS"],
        "Settings": str(data_dir / "env"),
        "Logs": str(data_dir / "logs"),
    }.items():
        if address:
            console.print(Text.assemble(f"  {label:<13}", (address, "cyan")))
    console.print(f"\n{sample.first_steps(url, data_dir)}\n")
    settings, program = (shlex.quote(str(path)) for path in (data_dir / "env", stack.temporal.cli))
    console.print("To run Temporal's own command against this server:\n")
    console.print(f"  (set -a; . {settings}; {program} workflow list)")
    console.print("\nCtrl-C stops it all.")


def _supervise(servers: list[Server]) -> NoReturn:
    while True:
        time.sleep(0.5)
        for server in servers:
            if not server.running:
                show_progress(f"{server.name} has stopped (see {server.log}); starting it again")
                server.start()
