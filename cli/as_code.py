"""`ntf export` and `ntf apply`."""

from pathlib import Path
from typing import Annotated

import typer

from cli.common import TenantOption, in_tenant
from cli.workflows import summaries
from ntf.as_code import exporting
from ntf.as_code.applying import apply_folder
from ntf.as_code.documents import Folder
from ntf.as_code.reading import read_folder
from ntf.as_code.writing import SCHEMAS, write_folder, write_schemas
from ntf.errors import NtfError

Directory = Annotated[Path, typer.Argument(metavar="DIR", help="A folder of YAML.")]

_COLOURS = {"+": "green", "-": "red"}


def export(
    directory: Directory,
    tenant: TenantOption,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Also replace files that no export made.")
    ] = False,
) -> None:
    """Write a tenant's configuration to a folder, with no secret."""
    documents = in_tenant(tenant, exporting.export)
    written = write_folder(directory, documents, overwrite=overwrite)
    for path in written.removed:
        typer.echo(f"Removed {path}, which the tenant does not have.")
    for path in written.kept:
        typer.echo(f"Kept {path}, which no export made.")
    typer.echo(f"Exported {tenant} to {directory}: {len(documents)} files.")


def apply(
    directory: Directory,
    tenant: TenantOption,
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing. Exit 1 if something would change.")
    ] = False,
) -> None:
    """Give a tenant a folder's configuration, all or nothing, and print the difference."""
    try:
        folder = read_folder(directory)
        outcome = in_tenant(tenant, lambda tx, by: apply_folder(tx, by, folder, check=check))
    except NtfError as error:
        typer.echo(f"Error: {error.message}", err=True)
        raise typer.Exit(2) from None  # So that a pipeline can tell it from a difference.

    _show(folder, outcome.changes)
    if outcome.changes:
        typer.echo(f"{'Would change' if check else 'Changed'}: {', '.join(outcome.changes)}.")
    if outcome.changes and outcome.waiting:
        typer.echo("That part needs no second admin, and stays even if the rest is rejected.\n")
    _show(folder, outcome.waiting)
    if outcome.waiting:
        waits = "Would wait" if check else "Not changed yet, and waiting"
        typer.echo(f"{waits} for a second admin: {', '.join(outcome.waiting)}.")
    elif not (outcome.changes or outcome.proposals):
        typer.echo("Nothing to change.")
    for proposal in outcome.proposals:
        typer.echo(summaries.of_proposal(proposal))
    if outcome.proposals:
        typer.echo("Apply the folder again once it is approved.")
    if outcome.left_out:
        typer.echo("\n  ".join(["Not in the folder, and left as it is:", *outcome.left_out]))
    for warning in outcome.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    if check and (outcome.changes or outcome.waiting):
        raise typer.Exit(1)


def schemas(directory: Directory) -> None:
    """Write the JSON Schemas of NTF's YAML, for editors. It needs no server."""
    write_schemas(directory)
    typer.echo(f"Wrote the schemas to {directory / SCHEMAS}.")


def _show(folder: Folder, differences: dict[str, str]) -> None:
    for name, difference in differences.items():
        typer.secho(folder.path(name), bold=True)
        for line in difference.splitlines():
            typer.secho(line, fg=_COLOURS.get(line[:1]))
        typer.echo()
