"""`ntf workflows`."""

import json
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from rich.console import Console
from rich.progress import Progress

from cli.common import TenantOption, as_operator, in_tenant, with_runtime
from cli.workflows import route_tests, summaries
from cli.workflows.chain_files import read_definitions
from ntf.access.permissions import Caller
from ntf.approvals.changing import moving, replaying
from ntf.approvals.changing.batches import Batches
from ntf.approvals.changing.moving import MoveInput, Moves
from ntf.approvals.changing.replaying import ReplayInput
from ntf.approvals.proposals import gate
from ntf.approvals.proposals.changes import Cancel, Publish
from ntf.approvals.proposals.reading import Proposal
from ntf.approvals.setup import previews, request_types, versions
from ntf.approvals.setup.previews import DryRunInput, PreviewInput
from ntf.approvals.setup.schedule import IfScheduled
from ntf.approvals.setup.versions import Published
from ntf.db import Tx
from ntf.errors import Invalid
from ntf.runtime import Runtime
from ntf.values import suggest

app = typer.Typer(
    help="Publish and try approval chains, and move open requests.", no_args_is_help=True
)
app.command()(route_tests.test)

T = TypeVar("T")

Target = Annotated[str, typer.Argument(help="A request type, or a YAML file with one chain.")]
Context = Annotated[str, typer.Option(help="The request's context, as JSON.")]
VersionOption = Annotated[int | None, typer.Option(help="A draft or an earlier version.")]
ScheduledOption = Annotated[
    IfScheduled | None,
    typer.Option(
        help="What to do with versions scheduled for a later day. Default: keep and warn."
    ),
]


@app.command()
def apply(file: Path, tenant: TenantOption, scheduled: ScheduledOption = None) -> None:
    """Publish the chains in a YAML file, all or none, and register any new request type."""
    definitions = read_definitions(file)

    async def publish(tx: Tx, caller: Caller) -> list[Published] | Proposal:
        known, changes = (
            await request_types.keys(tx),
            [Publish.of(d, scheduled) for d in definitions],
        )
        done = await gate.propose_if_needed(tx, caller, *changes) or [
            await versions.apply_definition(tx, caller, d, scheduled) for d in definitions
        ]
        for key in (definition.key for definition in definitions):
            if key not in known:
                typer.echo(f"{key!r} is a new request type{suggest(key, known) or '.'}", err=True)
        return done

    for result in unless_proposed(in_tenant(tenant, publish)):
        state = "Published" if result.changed else "Unchanged:"
        typer.echo(f"{state} {result.request_type} version {result.version}.")
        for warning in result.warnings:
            typer.echo(f"Warning: {warning}", err=True)


@app.command()
def cancel(request_type: str, version: int, tenant: TenantOption) -> None:
    """Cancel a published version whose day has not come."""
    change = Cancel.parse({"request_type": request_type, "version": version})
    unless_proposed(in_tenant(tenant, lambda tx, caller: gate.make_or_propose(tx, caller, change)))
    typer.echo(f"Cancelled {request_type} version {version}.")


@app.command()
def preview(
    target: Target,
    tenant: TenantOption,
    requester: Annotated[str, typer.Option(help="Whose request it would be.")],
    initiator: Annotated[str | None, typer.Option(help="Who would file it.")] = None,
    context: Context = "{}",
    version: VersionOption = None,
) -> None:
    """Show where one person's request would go, and why."""
    key, asked = _input(target, context, version)
    given = PreviewInput.parse(asked | {"requester": requester, "initiator": initiator})
    route = in_tenant(tenant, lambda tx, caller: previews.preview_route(tx, caller, key, given))
    typer.echo(summaries.of_preview(route))


@app.command("dry-run")
def dry_run(
    target: Target,
    tenant: TenantOption,
    context: Context = "{}",
    version: VersionOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print everyone, as JSON.")] = False,
) -> None:
    """Show who would be refused or blocked, fall back or get other approvers if everyone filed."""
    key, asked = _input(target, context, version)
    given = DryRunInput.parse(asked)
    result = in_tenant(tenant, lambda tx, caller: previews.dry_run(tx, caller, key, given))
    typer.echo(result.model_dump_json(indent=2) if as_json else summaries.of_dry_run(result))


@app.command()
def replay(
    target: Target,
    tenant: TenantOption,
    version: VersionOption = None,
    since: Annotated[
        str | None, typer.Option(help="Only requests filed from this day, as 2027-04-01.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Show how past requests would fare with a draft, and with the chain in force."""
    key, asked = _target(target)
    given = ReplayInput.parse(asked | {"version": version, "since": since})
    result = _in_batches(tenant, "Replaying", lambda batches: replaying.replay(batches, key, given))
    typer.echo(result.model_dump_json(indent=2) if as_json else summaries.of_replay(result))


@app.command()
def move(
    request_type: str,
    version: int,
    tenant: TenantOption,
    comment: Annotated[str, typer.Option(help="Why. It goes in each request's timeline.")],
    instance: Annotated[
        list[str] | None,
        typer.Option(help="A request's id. Default: every open one on another version."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Change nothing.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print every result, as JSON.")] = False,
) -> None:
    """Move open requests to a version that is in force, or was. Exits 1 if any is refused."""
    given = MoveInput.parse({"comment": comment, "instance_ids": instance, "dry_run": dry_run})
    label = "Checking" if dry_run else "Moving"

    async def move_them(batches: Batches) -> Moves | Proposal:
        proposal = await gate.propose_move_if_needed(batches, request_type, version, given)
        return proposal or await moving.move(batches, request_type, version, given)

    result = unless_proposed(_in_batches(tenant, label, move_them), as_json=as_json)
    typer.echo(result.model_dump_json(indent=2) if as_json else summaries.of_moves(result, dry_run))
    if result.having("REFUSED"):
        raise typer.Exit(1)


def unless_proposed(result: T | Proposal, *, as_json: bool = False) -> T:
    """Ends the command, with success, if its change has to wait for a second admin."""
    if not isinstance(result, Proposal):
        return result
    typer.echo(result.model_dump_json(indent=2) if as_json else summaries.of_proposal(result))
    raise typer.Exit


def _in_batches(tenant: str, label: str, work: Callable[[Batches], Awaitable[T]]) -> T:
    """As the operator, with a progress bar."""

    async def run(runtime: Runtime) -> T:
        session = partial(as_operator, runtime, tenant)
        return await work(Batches(runtime, tenant, session, show))

    def show(done: int, total: int) -> None:
        bars.update(bar, completed=done, total=total)

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:
        bar = bars.add_task(label, total=None)
        return with_runtime(run)


def _input(target: str, context: str, version: int | None) -> tuple[str, dict[str, Any]]:
    try:
        asked = {"context": json.loads(context), "version": version}
    except (ValueError, RecursionError) as error:
        raise Invalid(f"--context is not JSON: {error}") from None
    key, chain = _target(target)
    return key, asked | chain


def _target(target: str) -> tuple[str, dict[str, Any]]:
    if not target.lower().endswith((".yaml", ".yml")):
        return target, {}
    definition, *more = read_definitions(Path(target))
    if more:
        raise Invalid(f"{target} holds more than one chain.")
    return definition.key, {"chain": definition.chain}
