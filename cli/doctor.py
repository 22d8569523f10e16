"""`ntf doctor`."""

import typer

from cli.common import with_runtime

_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


def doctor() -> None:
    """Check the settings, servers and backlog, and say how to mend what is wrong."""
    from ntf.observability.doctor import examine

    findings = with_runtime(examine)
    for finding in findings:
        verdict = typer.style(f"{finding.verdict:<4}", fg=_COLOURS[finding.verdict], bold=True)
        typer.echo(f"{verdict}  {finding.subject:<18} {finding.detail}")
    if any(finding.verdict == "FAIL" for finding in findings):
        raise typer.Exit(1)
