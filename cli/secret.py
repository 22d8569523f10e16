"""`ntf secret`."""

from typing import Annotated

import typer

from cli.common import with_runtime
from ntf.errors import Invalid
from ntf.secrets import check, rotation

app = typer.Typer(help="Look after NTF_SECRET.", no_args_is_help=True)


@app.command()
def rotate() -> None:
    """Seal everything anew under NTF_SECRET, while the old secret is NTF_OTHER_SECRET."""
    typer.echo(f"Sealed anew: {with_runtime(rotation.rotate):,}.")
    verdict, next_step = with_runtime(rotation.judge_secret)
    if verdict == "FAIL":
        raise Invalid(next_step)
    typer.echo(next_step)


@app.command()
def reset(
    yes: Annotated[bool, typer.Option("--yes", help="Do it; else only say what is lost.")] = False,
) -> None:
    """Go on with the NTF_SECRET that is set now, after the old one was lost or leaked."""
    for name in with_runtime(check.unreadable_credentials):
        typer.echo(f"To be entered again: {name}")
    if not yes:
        raise Invalid(
            "Nothing has changed. Without the old secret, its sessions end and the links that it "
            "signed stop working. Add --yes to go on."
        )
    with_runtime(check.reset_secret)
    typer.echo("The database now expects this NTF_SECRET. Restart the API and workers with it.")
