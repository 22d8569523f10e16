"""`ntf secret`."""

from typing import Annotated

import typer

from cli.common import with_runtime
from ntf import secret_check
from ntf.errors import Invalid

app = typer.Typer(help="Look after NTF_SECRET.", no_args_is_help=True)


@app.command()
def reset(
    yes: Annotated[bool, typer.Option("--yes", help="Do it; else only say what is lost.")] = False,
) -> None:
    """Go on with the NTF_SECRET that is set now, after the old one was lost."""
    for name in with_runtime(secret_check.unreadable_credentials):
        typer.echo(f"To be entered again: {name}")
    if not yes:
        raise Invalid(
            "Nothing has changed. Under a new secret everyone signs in again, and links already "
            "sent stop working. Add --yes to go on."
        )
    with_runtime(secret_check.reset_secret)
    typer.echo("The database now expects this NTF_SECRET. Restart the API and workers with it.")
