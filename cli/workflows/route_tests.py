"""`ntf workflows test`."""

from collections.abc import Iterator
from difflib import ndiff
from pathlib import Path
from textwrap import indent
from typing import Annotated, Any

import typer
import yaml

from cli.workflows import summaries
from cli.workflows.chain_files import definition_in, read_definitions
from ntf.approvals.setup.previews import Preview
from ntf.approvals.setup.versions import Definition
from ntf.approvals.testing.cases import Route, RouteTests
from ntf.approvals.testing.running import Trial, run
from ntf.as_code.documents import TypeFile
from ntf.errors import Invalid
from ntf.formats.yaml_files import read_yaml


def test(files: Annotated[list[Path], typer.Argument(help="YAML files of route tests.")]) -> None:
    """Check chains against the routes that you expect, with no server. Exits 1 if any differs."""
    trials = [(file, trial) for file in files for trial in _trials(file)]
    failed = [(file, trial) for file, trial in trials if not trial.passed]
    for file, trial in failed:
        typer.echo(f"FAILED {file}: {trial.case.name}\n{indent(_failure(trial), '  ')}\n")
    typer.echo(f"{len(trials) - len(failed)} passed, {len(failed)} failed.")
    if failed:
        raise typer.Exit(1)


def _trials(file: Path) -> Iterator[Trial]:
    for document in read_yaml(file):
        try:
            if isinstance(document, dict) and "steps" in document:
                raise Invalid("this is a chain. Give a file with cases, whose chain_file names it.")
            tests = RouteTests.parse(document)
            yield from run(tests, _definition(tests, file.parent))
        except Invalid as error:
            raise Invalid(f"{file}: {error.message}") from None


def _definition(tests: RouteTests, folder: Path) -> Definition:
    if tests.chain:
        return Definition(key=tests.chain.request_type or "request", chain=tests.chain)
    found = read_definitions(folder / str(tests.chain_file), _in_force)
    chosen = [one for one in found if tests.request_type in (None, one.key)]
    if len(chosen) != 1:
        keys = ", ".join(one.key for one in found)
        raise Invalid.field("request_type", f"must name a chain of {tests.chain_file}: {keys}")
    return chosen[0]


def _in_force(document: Any) -> Definition:
    """Also takes a request type as `ntf export` writes it, with its status and other versions."""
    if not (isinstance(document, dict) and "key" in document):
        return definition_in(document)
    file = TypeFile.parse(document)
    if file.chain is None:
        raise Invalid.field("chain", "is required")
    return Definition(key=file.key, type=file.type, chain=file.chain)


def _failure(trial: Trial) -> str:
    """The two outcomes as a case would state them, and then the rules' reasons."""
    case, refusal = trial.case, trial.refusal
    expected = _outcome(case.route, case.refused)
    found = _outcome(trial.route, refusal.code if refusal else None)
    lines = [line for line in ndiff(expected, found) if not line.startswith("?")]
    why = refusal.message if refusal else summaries.of_preview(Preview(steps=list(trial.steps)))
    return "\n".join(["Expected (-) and found (+):", *lines, "Why:", indent(why, "  ")])


def _outcome(route: Route | None, refused: str | None) -> list[str]:
    if route is None:
        return [f"refused: {refused}"]
    text = yaml.safe_dump(route, default_flow_style=None, sort_keys=False, allow_unicode=True)
    return ["route:", *indent(text, "  ").splitlines()]
