"""`ntf tenant`."""

from typing import Annotated

import typer

from cli.common import with_runtime
from ntf.runtime import Runtime
from ntf.secrets.check import require_secret
from ntf.tenants import NewTenant, create_tenant

app = typer.Typer(help="Create and list tenants.", no_args_is_help=True)


@app.command()
def create(
    key: Annotated[str, typer.Argument(help="Lower-case letters, digits, '_', '.' and '-'.")],
    name: Annotated[str | None, typer.Option(help="The name that people see.")] = None,
    timezone: Annotated[str, typer.Option(help="Such as Asia/Kolkata.")] = "UTC",
    admin: Annotated[str | None, typer.Option(help="The id of its first owner and admin.")] = None,
    admin_name: Annotated[str | None, typer.Option(help="That person's name.")] = None,
    email: Annotated[str | None, typer.Option(help="That person's e-mail address.")] = None,
) -> None:
    """Create a tenant, with the shipped chains published."""
    first = {"admin": admin, "admin_name": admin_name, "email": email}
    new = NewTenant.parse({"key": key, "name": name, "timezone": timezone, **first})

    async def work(runtime: Runtime) -> None:
        await require_secret(runtime)
        await create_tenant(runtime.db, new)

    with_runtime(work)
    typer.echo(f"Created the tenant {key}. Next: ntf people import FILE --tenant {key}")


@app.command("list")
def list_tenants() -> None:
    """Print every tenant's key."""
    typer.echo("\n".join(sorted(with_runtime(lambda runtime: runtime.db.tenant_keys()))))
