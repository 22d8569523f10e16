"""`ntf tenant`."""

from pathlib import Path
from typing import Annotated

import typer

from cli.common import with_runtime
from ntf.db.status import TenantStatus
from ntf.errors import Conflict, Invalid, NtfError
from ntf.runtime import Runtime
from ntf.secrets.check import require_secret
from ntf.tenants import NewTenant, create_tenant, status, suspension
from ntf.tenants.deletion import delete_tenant
from ntf.tenants.export import export_tenant

app = typer.Typer(help="Create, suspend, export and delete tenants.", no_args_is_help=True)

TenantKey = Annotated[str, typer.Argument(help="The tenant's key.")]


@app.command()
def create(
    key: Annotated[str, typer.Argument(help="Lower-case letters, digits, '_', '.' and '-'.")],
    name: Annotated[str | None, typer.Option(help="The name that people see.")] = None,
    timezone: Annotated[str, typer.Option(help="Such as Asia/Kolkata.")] = "UTC",
    admin: Annotated[str | None, typer.Option(help="The id of its first owner and admin.")] = None,
    admin_name: Annotated[str | None, typer.Option(help="That person's name.")] = None,
    email: Annotated[str | None, typer.Option(help="That person's e-mail address.")] = None,
    if_missing: Annotated[
        bool, typer.Option("--if-missing", help="If it exists, change nothing and succeed.")
    ] = False,
) -> None:
    """Create a tenant, with the shipped chains published."""
    first = {"admin": admin, "admin_name": admin_name, "email": email}
    new = NewTenant.parse({"key": key, "name": name, "timezone": timezone, **first})

    async def work(runtime: Runtime) -> None:
        await require_secret(runtime)
        await create_tenant(runtime.db, new)

    try:
        with_runtime(work)
    except Conflict as error:
        if not (if_missing and error.code == "tenant_exists"):
            raise
        typer.echo(f"{error.message} Nothing was changed.")
    else:
        typer.echo(f"Created the tenant {key}. Next: ntf people import FILE --tenant {key}")


@app.command("list")
def list_tenants(
    long: Annotated[
        bool, typer.Option("--long", help="Also its status, suspension time and name, with tabs.")
    ] = False,
) -> None:
    """Print every tenant's key."""
    for tenant in with_runtime(lambda runtime: status.list_tenants(runtime.db)):
        since = f"{tenant.suspended_at:%Y-%m-%dT%H:%M:%SZ}" if tenant.suspended_at else "-"
        if long:
            typer.echo("\t".join([tenant.key, tenant.status, since, " ".join(tenant.name.split())]))
            continue
        typer.echo(tenant.key)
        # Apart from the keys, which scripts read.
        if tenant.status == TenantStatus.SUSPENDED:
            typer.echo(f"  {tenant.key} has been suspended since {since}", err=True)
        elif tenant.status == TenantStatus.DELETING:
            typer.echo(f"  {tenant.key} is partly deleted; run its delete again", err=True)


@app.command()
def suspend(key: TenantKey) -> None:
    """Stop a tenant's tokens, links, timers and sends. Nothing is lost."""
    changed = with_runtime(lambda runtime: suspension.suspend(runtime.db, key))
    typer.echo(f"Suspended the tenant {key}." if changed else f"{key} was suspended already.")


@app.command()
def resume(key: TenantKey) -> None:
    """Let a suspended tenant go on. Its deadlines move by the time that it was suspended."""
    changed = with_runtime(lambda runtime: suspension.resume(runtime.db, key))
    typer.echo(f"Resumed the tenant {key}." if changed else f"{key} was not suspended.")


@app.command()
def export(
    key: TenantKey,
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The zip to write or replace.")],
) -> None:
    """Write all of a tenant's rows and files, but no secret, to a zip."""
    manifest = with_runtime(lambda runtime: export_tenant(runtime, key, file))
    typer.echo(f"Wrote {file}. Rows: {sum(manifest.rows.values()):,}. Files: {manifest.files:,}.")
    if missing := len(manifest.missing_files):
        raise NtfError(f"Files that could not be read: {missing:,}. manifest.json lists them.")


@app.command()
def delete(
    key: TenantKey,
    yes: Annotated[bool, typer.Option("--yes", help="Confirm that this cannot be undone.")] = False,
) -> None:
    """Delete a suspended tenant's rows, files and workflows, for good."""
    if not yes:
        raise Invalid(f"This deletes all that {key} has, and cannot be undone. Add --yes to go on.")
    with_runtime(lambda runtime: delete_tenant(runtime, key))
    typer.echo(f"Deleted the tenant {key}.")
