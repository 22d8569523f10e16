"""`ntf outbox`."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated
from uuid import UUID

import typer

from cli.common import AnyTenant, as_operator, chosen_tenants, with_runtime
from ntf.access.permissions import Caller
from ntf.db import Tx
from ntf.errors import Invalid, NotFound
from ntf.paging import Paging
from ntf.runtime import Runtime
from ntf.submissions import parked

app = typer.Typer(help="See and replay work that kept failing.", no_args_is_help=True)


@app.command("list")
def list_parked(tenant: AnyTenant = None) -> None:
    """List parked entries: id, tenant, kind, type, when made and why it failed."""

    async def show(tx: Tx, caller: Caller) -> int:
        shown, cursor = 0, None
        while True:
            page = await parked.list_parked(tx, caller, Paging(limit=200, cursor=cursor))
            for entry in page.items:
                made = f"{entry.created_at:%Y-%m-%d %H:%MZ}"
                cells = [entry.id, tx.tenant, entry.kind, entry.type or "-", made, entry.error]
                typer.echo("\t".join(map(str, cells)))
            shown, cursor = shown + len(page.items), page.next_cursor
            if cursor is None:
                return shown

    if not _in_each(tenant, show):
        typer.echo("Nothing is parked.", err=True)


@app.command()
def replay(
    entry_id: Annotated[UUID | None, typer.Argument(metavar="[ID]")] = None,
    every: Annotated[bool, typer.Option("--all", help="Replay every parked entry.")] = False,
    tenant: AnyTenant = None,
) -> None:
    """Give parked entries a fresh set of attempts."""
    if every == bool(entry_id):
        raise Invalid("Give either an entry's id or --all.")

    async def again(tx: Tx, caller: Caller) -> int:
        with suppress(NotFound):  # it may be the next tenant's
            return (await parked.replay(tx, caller, entry_id)).replayed
        return 0

    count = _in_each(tenant, again)
    if entry_id and not count:
        raise NotFound(f"There is no parked entry {entry_id}.")
    typer.echo(f"Replayed {count:,}.")


def _in_each(tenant: str | None, work: Callable[[Tx, Caller], Awaitable[int]]) -> int:
    async def visit(runtime: Runtime) -> int:
        total = 0
        for key in await chosen_tenants(runtime, tenant):
            async with as_operator(runtime, key) as (tx, caller):
                total += await work(tx, caller)
        return total

    return with_runtime(visit)
