"""`ntf token`."""

from typing import Annotated
from uuid import UUID

import typer

from cli.common import TenantOption, in_tenant
from ntf.access import issuing
from ntf.errors import Invalid

app = typer.Typer()


@app.callback(invoke_without_command=True)
def issue(
    context: typer.Context,
    tenant: Annotated[str | None, typer.Option(help="The tenant's key.")] = None,
    person: Annotated[str | None, typer.Option(help="A person's id.")] = None,
    service: Annotated[str | None, typer.Option(help="A service's name.")] = None,
    role: Annotated[
        list[str] | None,
        typer.Option(help="For a service: module (default), directory, identity or an admin role."),
    ] = None,
    expires_in_hours: Annotated[float | None, typer.Option(help="By default, never.")] = None,
) -> None:
    """Print a bearer token for a person or a service. It is shown only this once."""
    if context.invoked_subcommand:
        return
    if tenant is None or (person is None) == (service is None):
        raise Invalid("Give --tenant, and either --person or --service.")
    lifetime = {"expires_in_hours": expires_in_hours}
    if service is not None:
        key = issuing.KeyRequest.parse(
            {"service": service, "roles": role or ["module"], **lifetime}
        )
        issued = in_tenant(tenant, lambda tx, caller: issuing.issue_key(tx, caller, key))
    elif role:
        raise Invalid("--role is for services. A person's roles come from the directory.")
    else:
        token = issuing.TokenRequest.parse({"person": person, **lifetime})
        issued = in_tenant(tenant, lambda tx, caller: issuing.issue_token(tx, caller, token))
    typer.echo(issued.token)


@app.command("list")
def list_tokens(tenant: TenantOption) -> None:
    """List the tokens and keys that work: id, holder, when made and when it expires."""
    for token in in_tenant(tenant, issuing.list_tokens):
        holder = f"person {token.person}"
        if token.service:
            holder = f"service {token.service} ({', '.join(token.roles)})"
        expiry = f"{token.expires_at:%Y-%m-%d %H:%MZ}" if token.expires_at else "never"
        typer.echo(f"{token.id}\t{holder}\t{token.created_at:%Y-%m-%d %H:%MZ}\t{expiry}")


@app.command()
def revoke(
    token_id: Annotated[UUID, typer.Argument(metavar="ID", help="From `ntf token list`.")],
    tenant: TenantOption,
) -> None:
    """Stop a token or key from working, at once."""
    in_tenant(tenant, lambda tx, caller: issuing.revoke_token(tx, caller, token_id))
    typer.echo(f"Revoked {token_id}.")
