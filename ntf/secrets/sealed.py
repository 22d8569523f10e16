"""Every column that holds encrypted values: reading them all, and sealing them anew."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from ntf.access.tables import stored_answers
from ntf.channels.tables import channel_setups
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.db.status import TenantStatus, even_if
from ntf.errors import NotFound
from ntf.runtime import Runtime
from ntf.secrets import Secrets
from ntf.sign_in.tables import providers
from ntf.webhooks.tables import webhook_endpoints

ROWS_AT_ONCE = 200


@dataclass(frozen=True)
class SealedColumn:
    column: sa.Column[Any]
    # Set if the column is a list of objects, each with its encrypted value under this name.
    member: str | None = None
    # What the column's own writers hold while they read a value and write it back.
    lock: str | None = None
    # How to name a value that an admin must enter again if it is lost. The rest expire in a day.
    credential: str | None = None

    @property
    def key(self) -> list[sa.Column[Any]]:
        return list(self.column.table.primary_key)

    def values_in(self, row: Row) -> list[tuple[str, str]]:
        """Each with its name."""
        name = (self.credential or "").format
        if self.member is None:
            return [(name(row=row), row.value)]
        return [(name(row=row, item=item), item[self.member]) for item in row.value]

    def changed(self, value: Any, change: Callable[[str], str]) -> Any:
        if self.member is None:
            return change(value)
        return [item | {self.member: change(item[self.member])} for item in value]


SEALED = (
    SealedColumn(
        channel_setups.c.accounts, "sealed", "channels", "{row.channel} account {item[name]}"
    ),
    SealedColumn(webhook_endpoints.c.secret, None, "webhook endpoints", "webhook {row.id}"),
    SealedColumn(webhook_endpoints.c.old_secrets, "secret", "webhook endpoints"),
    SealedColumn(providers.c.sealed_secret, None, "sign-in provider", "OpenID Connect client"),
    SealedColumn(stored_answers.c.answer),
)
CREDENTIALS = tuple(column for column in SEALED if column.credential)


async def sealed_values(
    runtime: Runtime, columns: Sequence[SealedColumn] = SEALED
) -> AsyncIterator[tuple[str, str]]:
    """Of all tenants, each with its name."""
    async for column, rows in _batches(runtime, columns):
        for row in rows:
            for name, value in column.values_in(row):
                yield f"{row.tenant}'s {name}", value


async def reseal(runtime: Runtime) -> int:
    """Each batch commits by itself, so stopping loses nothing. Returns how many values changed."""
    count = 0
    async for column, rows in _batches(runtime, SEALED):
        if behind := [row for row in rows if _count_behind(runtime.secrets, column, row)]:
            with suppress(NotFound):  # The tenant has just been deleted.
                async with _enter(runtime, behind[0].tenant) as tx:
                    count += await _reseal_rows(tx, runtime.secrets, column, behind)
    return count


async def _reseal_rows(tx: Tx, secrets: Secrets, column: SealedColumn, rows: list[Row]) -> int:
    """Reads the rows again under their lock, since an admin may have changed one."""
    if column.lock:
        await tx.lock(column.lock)
    key, count = sa.tuple_(*column.key), 0
    again = _select(column).where(key.in_([row[:-1] for row in rows]))
    for row in await tx.all(again):
        count += _count_behind(secrets, column, row)
        value = column.changed(row.value, secrets.resealed)
        update = sa.update(column.column.table).where(key == row[:-1])
        await tx.execute(update.values({column.column: value}))
    return count


def _count_behind(secrets: Secrets, column: SealedColumn, row: Row) -> int:
    return sum(secrets.needs_other(value) for _, value in column.values_in(row))


def _select(column: SealedColumn) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(*column.key, column.column.label("value")).order_by(*column.key)


async def _batches(
    runtime: Runtime, columns: Sequence[SealedColumn]
) -> AsyncIterator[tuple[SealedColumn, Sequence[Row]]]:
    for tenant in await runtime.db.tenant_keys():
        with suppress(NotFound):  # The tenant has just been deleted.
            for column in columns:
                query = first = _select(column).limit(ROWS_AT_ONCE)
                while True:
                    async with _enter(runtime, tenant) as tx:
                        rows = await tx.all(query)
                    yield column, rows
                    if len(rows) < ROWS_AT_ONCE:
                        break
                    query = first.where(sa.tuple_(*column.key) > rows[-1][:-1])


@asynccontextmanager
async def _enter(runtime: Runtime, tenant: str) -> AsyncIterator[Tx]:
    """A suspended tenant needs its credentials when it resumes."""
    with even_if(TenantStatus.SUSPENDED):
        async with runtime.db.tenant(tenant) as tx:
            yield tx
