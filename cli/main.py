"""Puts the `ntf` command together."""

import sys

import typer

from cli import db, imports, notices, outbox, serve, tenant, token, workflows
from cli.dev.commands import demo, dev
from cli.doctor import doctor
from cli.repair import repair
from ntf.errors import NtfError

app = typer.Typer(
    help="An approval engine and notification service.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
# running
app.command()(dev)
app.command()(demo)
app.command()(serve.api)
app.command()(serve.worker)
app.command()(doctor)
app.add_typer(db.app, name="db")
# directory and access
app.add_typer(tenant.app, name="tenant")
app.add_typer(token.app, name="token")
app.add_typer(imports.people, name="people")
app.add_typer(imports.departments, name="departments")
app.add_typer(outbox.app, name="outbox")
app.add_typer(workflows.app, name="workflows")
app.command()(repair)
# notices
app.add_typer(notices.app, name="notices")


def main() -> None:
    try:
        app()
    except NtfError as error:
        sys.exit(f"Error: {error.message}")
