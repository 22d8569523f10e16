"""`ntf db`."""

from typing import Annotated

import typer

from cli.common import load_config, naming_the_cause, owner_url
from ntf.db import migrate
from ntf.submissions import producers

app = typer.Typer(help="Look after the database.", no_args_is_help=True)


@app.command()
def upgrade() -> None:
    """Create or migrate the schema, and the system tenant."""
    migrate.upgrade(owner_url(load_config()))
    typer.echo("The database is up to date.")


@app.command()
def grant(
    role: Annotated[str, typer.Argument(help="The PostgreSQL role that the module connects as.")],
    service: Annotated[str, typer.Option(help="The service that its submissions come from.")],
    tenant: Annotated[list[str], typer.Option(help="A tenant's key. Repeatable.")],
) -> None:
    """Let a database role call ntf.submit and ntf.outcome, and nothing else."""
    producer = producers.Producer.parse({"role": role, "service": service, "tenants": tenant})
    with naming_the_cause(), migrate.as_owner(owner_url(load_config())) as owner:
        producers.grant(owner, producer)
    typer.echo(f"The role {role} can submit as {service} for: {', '.join(tenant)}.")


@app.command()
def revoke(
    role: str,
    tenant: Annotated[list[str] | None, typer.Option(help="By default, every tenant.")] = None,
) -> None:
    """Take back what `ntf db grant` gave."""
    with naming_the_cause(), migrate.as_owner(owner_url(load_config())) as owner:
        revoked = producers.revoke(owner, role, tenant or [])
    typer.echo(f"The role {role} can no longer submit for: {', '.join(revoked)}.")
