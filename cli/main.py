"""Puts the `ntf` command together."""

import gc
import sys
from importlib.metadata import version
from pkgutil import resolve_name
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ntf.errors import NtfError

COMMANDS = {
    "dev": "cli.dev.commands:dev",
    "demo": "cli.dev.commands:demo",
    "api": "cli.serve:api",
    "worker": "cli.serve:worker",
    "doctor": "cli.doctor:doctor",
    "repair": "cli.repair:repair",
    "db": "cli.db:app",
    "secret": "cli.secret:app",
    "outbox": "cli.outbox:app",
    "handlers": "cli.handlers:app",
    "tenant": "cli.tenant:app",
    "token": "cli.token:app",
    "people": "cli.imports:people",
    "departments": "cli.imports:departments",
    "workflows": "cli.workflows.commands:app",
    "notices": "cli.notices:app",
    "export": "cli.as_code:export",
    "apply": "cli.as_code:apply",
    "schemas": "cli.as_code:schemas",
}


class LazyCommands(TyperGroup):
    """Imports only the command that is run: all of them together take seconds."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        found, holder = resolve_name(COMMANDS[cmd_name]), typer.Typer()
        if isinstance(found, typer.Typer):
            holder.add_typer(found, name=cmd_name)
        else:
            holder.command(cmd_name)(found)
        return typer.main.get_group(holder).commands[cmd_name]


app = typer.Typer(
    cls=LazyCommands,
    help="An approval engine and notification service.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"ntf {version('ntf')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # At the usual 700, imports and batches are scanned many times while in use. The other two keep
    # full collections about as frequent as usual, since only those free an evicted workflow.
    gc.set_threshold(20_000, 1, 1)
    try:
        app()
    except NtfError as error:
        sys.exit(f"Error: {error.message}")
