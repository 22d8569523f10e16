"""`ntf repair`."""

import typer

from activities.upkeep import repair_all
from cli.common import with_runtime
from ntf.errors import NtfError
from ntf.runtime import Runtime
from worker import prepare_namespace


def repair() -> None:
    """Start a workflow for every open request, owed callback and unsent delivery that has none."""
    totals = with_runtime(_repair)
    failures = totals.pop("failures", 0)
    for name, started in totals.items():
        typer.echo(f"{name}: started {started}")
    if failures:
        raise NtfError(f"{failures} repairs failed; the log above says why.")


async def _repair(runtime: Runtime) -> dict[str, int]:
    await prepare_namespace(runtime.temporal)
    return await repair_all(runtime)
