"""`ntf notices apply`."""

from pathlib import Path
from typing import Annotated

import typer

from cli.common import in_tenant
from ntf.access.permissions import Caller
from ntf.db import Tx
from ntf.errors import NtfError
from ntf.notices.types import catalog
from ntf.tenant_settings import SYSTEM_TENANT

app = typer.Typer(help="Declare notice types.", no_args_is_help=True)


@app.command()
def apply(
    file: Annotated[Path, typer.Argument(help="YAML: one type, a list, or several documents.")],
    tenant: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Register the file's notice types for all tenants: all of them, or none."""
    types = catalog.read_types(file)

    async def register(tx: Tx, caller: Caller) -> None:
        for type in types:
            try:
                await catalog.register(tx, caller, type)
            except NtfError as error:
                raise NtfError(f"{file}, {type.key}: {error.message}") from None

    in_tenant(SYSTEM_TENANT, register)
    # `ntf workflows apply` needs --tenant, so people give it here too.
    scope = f"all tenants, not only {tenant}" if tenant else "all tenants"
    for type in types:
        verb = "Retired" if type.status == "RETIRED" else "Registered"
        typer.echo(f"{verb} {type.key} for {scope}.")
