"""`ntf api` and `ntf worker`, which run until SIGTERM or Ctrl-C and then finish what is in hand."""

from typing import Annotated

import typer

from cli.common import load_config
from ntf.errors import Invalid
from ntf.worker_roles import WorkerRole

HostOption = Annotated[str, typer.Option(help="The address to listen on.")]


def api(
    host: HostOption = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
) -> None:
    """Serve the HTTP API and the console."""
    config = load_config()
    if config.dev and host not in ("127.0.0.1", "::1", "localhost"):
        raise Invalid("NTF_DEV lets anyone sign in as anyone, so it serves only loopback.")
    from cli import processes  # Other commands start faster without the whole application.

    processes.run_api(config, host, port)


def worker(
    host: HostOption = "127.0.0.1",
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="Serve /healthz, /readyz and /metrics on this port."),
    ] = None,
    role: Annotated[
        WorkerRole | None, typer.Option(help="Do only this kind of work.", show_default="both")
    ] = None,
) -> None:
    """Run workflows, relay the outbox and send messages."""
    config = load_config()
    from cli import processes

    processes.run_worker(config, host, port, role)
