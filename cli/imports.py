"""`ntf people import` and `ntf departments import`."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import Progress, TaskID

from cli.common import TenantOption, in_tenant
from ntf.directory.imports.departments import import_departments
from ntf.directory.imports.models import MAX_BYTES, ImportOptions, ImportReport
from ntf.directory.imports.people import import_people
from ntf.errors import Invalid

people = typer.Typer(help="Load people from a file.", no_args_is_help=True)
departments = typer.Typer(help="Load departments from a file.", no_args_is_help=True)

File = Annotated[Path, typer.Argument(help="A CSV or xlsx file.")]
Map = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="FIELD=HEADER", help="Say which column a field is. Repeatable."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Check and preview; change nothing.")]
Sheet = Annotated[str | None, typer.Option(help="Which sheet of a workbook to read.")]
Encoding = Annotated[str, typer.Option(help="A CSV file's encoding, such as cp1252 or utf-16.")]


@people.command("import")
def people_import(
    file: File,
    tenant: TenantOption,
    mapping: Map = None,
    dry_run: DryRun = False,
    deactivate_missing: Annotated[
        bool, typer.Option("--deactivate-missing", help="Deactivate people who are not listed.")
    ] = False,
    sheet: Sheet = None,
    encoding: Encoding = "utf-8-sig",
) -> None:
    """Create and update people, all or nothing. What the file does not mention stays."""
    options = {"sheet": sheet, "encoding": encoding, "deactivate_missing": deactivate_missing}
    _run(import_people, file, tenant, mapping, dry_run=dry_run, **options)


@departments.command("import")
def departments_import(
    file: File,
    tenant: TenantOption,
    mapping: Map = None,
    dry_run: DryRun = False,
    sheet: Sheet = None,
    encoding: Encoding = "utf-8-sig",
) -> None:
    """Create and update departments and their heads, all or nothing."""
    _run(import_departments, file, tenant, mapping, dry_run=dry_run, sheet=sheet, encoding=encoding)


def _run(
    importer: Callable[..., Awaitable[ImportReport]],
    file: Path,
    tenant: str,
    mapping: list[str] | None,
    **chosen: Any,
) -> None:
    options = ImportOptions.parse({"columns": dict(map(_pair, mapping or ())), **chosen})
    try:
        with file.open("rb") as opened:
            data = opened.read(MAX_BYTES + 1)
    except OSError as error:
        raise Invalid(f"Cannot read {file}: {error.strerror}.") from None
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:
        stages: dict[str, TaskID] = {}

        def show(stage: str, done: int, total: int | None) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(stage, total=total)
            bars.update(stages[stage], completed=done, total=total)

        report = in_tenant(tenant, lambda tx, caller: importer(tx, caller, data, options, show))
    _print(report)


def _pair(text: str) -> tuple[str, str]:
    field, equals, header = text.partition("=")
    if not equals:
        raise Invalid(f"--map takes FIELD=HEADER, as in --map id='Staff No', not {text!r}.")
    return field.strip().lower(), header.strip()


def _print(report: ImportReport) -> None:
    typer.echo("Columns: " + ", ".join(f"{f}={name!r}" for f, name in report.columns.items()))
    if report.ignored_columns:
        typer.echo("Ignored: " + ", ".join(map(repr, report.ignored_columns)))
    if report.dry_run:
        for change in report.preview:
            fields = (
                f"{field} {new!r}" if change.new else f"{field} {old!r} → {new!r}"
                for field, (old, new) in change.fields.items()
            )
            mark = "+" if change.new else "-" if change.deactivated else "~"
            typer.echo(f"{mark} {change.id}: {', '.join(fields)}")
    for warning in report.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    counts = f"{report.created:,} new, {report.updated:,} updated, {report.unchanged:,} unchanged"
    if report.deactivated:
        counts += f", {report.deactivated:,} deactivated"
    typer.echo(f"Dry run, nothing saved: {counts}." if report.dry_run else f"Imported: {counts}.")
