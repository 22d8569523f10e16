"""`ntf db`."""

import typer

from cli.common import load_config
from ntf.db import migrate

app = typer.Typer(help="Look after the database.", no_args_is_help=True)


@app.command()
def upgrade() -> None:
    """Create or migrate the schema, and the system tenant."""
    config = load_config()
    migrate.upgrade(config.database_owner_url or config.database_url)
    typer.echo("The database is up to date.")
