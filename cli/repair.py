"""`ntf repair`."""

import typer

from activities.upkeep import REPAIRS, for_every_tenant
from cli.common import with_runtime
from ntf.errors import NtfError


def repair() -> None:
    """Start a workflow for every open request, owed callback and unsent delivery that has none."""
    totals = with_runtime(lambda runtime: for_every_tenant(runtime, REPAIRS))
    failures = totals.pop("failures", 0)
    for name, started in totals.items():
        typer.echo(f"{name}: started {started}")
    if failures:
        raise NtfError(f"{failures} repairs failed; the log above says why.")
