"""`ntf dev` and `ntf demo`. Each imports its code when run, so other commands start faster."""

from pathlib import Path
from typing import Annotated

import typer

from cli.dev.folder import default_data_dir


def dev(
    data_dir: Annotated[
        Path, typer.Option(file_okay=False, help="Where data, logs and `env` are kept.")
    ] = default_data_dir(),  # noqa: B008
    port: Annotated[
        int | None,
        typer.Option(
            min=1, max=65535, help="For the API and console.", show_default="8000 if free"
        ),
    ] = None,
) -> None:
    """Run NTF with PostgreSQL, Temporal, a mail catcher and a sample tenant."""
    from cli.dev.run import run

    run(data_dir.expanduser(), port)


def demo() -> None:
    """Take a leave request from submission to its module's handler, on a throwaway stack."""
    from cli.dev.demo import run

    run()
