"""`ntf handlers`."""

import json
from contextlib import suppress
from functools import partial
from typing import Annotated
from uuid import UUID

import typer

from cli.common import AnyTenant, as_operator, chosen_tenants, with_runtime
from ntf.approvals.commands import Source
from ntf.approvals.models import InstanceView
from ntf.approvals.reading.instances import InstanceFilter, list_instances
from ntf.approvals.writing.actions import Actions
from ntf.errors import Conflict, Invalid, NotFound
from ntf.runtime import Runtime

app = typer.Typer(help="See and retry modules' handlers that failed.", no_args_is_help=True)

AnyType = Annotated[str | None, typer.Option("--type", help="Only this request type.")]


@app.command("list")
def list_failed(tenant: AnyTenant = None, request_type: AnyType = None) -> None:
    """List failed and late handlers: request, tenant, type, subject, handler, status and why."""
    found = with_runtime(lambda runtime: _failed(runtime, tenant, request_type))
    for key, request in found:
        handler = request.handler
        cells = [request.id, key, request.request_type, request.subject, handler.name]
        error = json.dumps(handler.error, ensure_ascii=False)  # It may hold tabs and line ends.
        typer.echo("\t".join(map(str, [*cells, handler.status, error])))
    if not found:
        typer.echo("No handler has failed or is late.", err=True)


@app.command()
def retry(
    request_id: Annotated[UUID | None, typer.Argument(metavar="[ID]")] = None,
    every: Annotated[bool, typer.Option("--all", help="Retry all that `list` shows.")] = False,
    tenant: AnyTenant = None,
    request_type: AnyType = None,
    comment: Annotated[str, typer.Option(help="For the timeline.")] = "Retried by the operator.",
) -> None:
    """Call the module again, once the cause is mended there."""
    if every == bool(request_id) or (request_id and request_type):
        raise Invalid("Give either a request's id, or --all with or without --type.")

    async def one(runtime: Runtime, request_id: UUID) -> int:
        for key in await chosen_tenants(runtime, tenant):
            with suppress(NotFound):  # it may be the next tenant's
                await _actions(runtime, key).retry_handler(request_id, comment)
                return 1
        raise NotFound(f"There is no request {request_id} in {tenant or 'any tenant'}.")

    async def each(runtime: Runtime) -> int:
        count = 0
        for key, request in await _failed(runtime, tenant, request_type):
            try:
                await _actions(runtime, key).retry_handler(request.id, comment)
                count += 1
            except Conflict as error:  # A late handler may have answered meanwhile.
                typer.echo(f"{request.id}: {error.message}", err=True)
        return count

    count = with_runtime(partial(one, request_id=request_id) if request_id else each)
    typer.echo(f"Retried {count:,}.")


def _actions(runtime: Runtime, tenant: str) -> Actions:
    return Actions(runtime, partial(as_operator, runtime, tenant), Source.API)


async def _failed(
    runtime: Runtime, tenant: str | None, request_type: str | None
) -> list[tuple[str, InstanceView]]:
    found = []
    for key in await chosen_tenants(runtime, tenant):
        filters = InstanceFilter(needs_attention=True, limit=200)
        while True:
            async with as_operator(runtime, key) as (tx, caller):
                page = await list_instances(tx, caller, filters)
            found += [
                (key, request)
                for request in page.items
                if request.handler.status in ("FAILED", "LATE")
                and request_type in (None, request.request_type)
            ]
            if page.next_cursor is None:
                break
            filters = filters.model_copy(update={"cursor": page.next_cursor})
    return found
