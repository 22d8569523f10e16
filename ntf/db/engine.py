"""Connections, and the transaction that is confined to one tenant."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache, partial
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg import sql
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from ntf.db import admission, connections
from ntf.db.status import check_entry
from ntf.errors import Invalid, NotFound, Unavailable
from ntf.phrases import Phrase
from ntf.tenant_settings import TenantSettings

log = logging.getLogger(__name__)

Row = sa.Row[*tuple[Any, ...]]
Params = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None

# Lost connection, idle for too long, rollback by deadlock, no resources, lock timeout, shutdown.
_PASSING_FAULTS = ("08", "25P03", "40", "53", "55P03", "57P")
_STATEMENT_TIMEOUT = "57014"
# Connections that calls cannot queue for: for probes, and for a transaction inside another.
_SPARE_CONNECTIONS = 4
# The latest format of an instance's state that this release knows. PostgreSQL lets a transaction
# lock no instance of a later one.
STATE_FORMAT = 3
_TIMEOUT = "set_config('statement_timeout', :timeout, true)"
# Set in each transaction, since a pooler may run the next in another session. Entering the role
# keeps row-level security on even if the URL names a superuser.
_SETTINGS = f"""
    set_config('role', 'ntf_service', true), set_config('timezone', 'UTC', true),
    set_config('jit', 'off', true), {_TIMEOUT}
"""
_ENTER = sa.text(f"""
    SELECT now, name, settings, later_channels, status,
        set_config('ntf.format', '{STATE_FORMAT}', true), {_SETTINGS}
    FROM ntf.enter_tenant(:tenant)
""")
_EVERY_TENANT = sa.text("SELECT ntf.tenant_keys()")
_ENTER_UNSCOPED = sa.text(f"SELECT {_SETTINGS}")
_LOCK = sa.text("SELECT pg_advisory_xact_lock(hashtextextended(:name, 0))")
_TRY_LOCK = sa.text("SELECT pg_try_advisory_xact_lock(hashtextextended(:name, 0))")


@dataclass(frozen=True, slots=True)
class Tx:
    """One transaction that sees and writes one tenant's rows. `now` is the database's clock."""

    connection: AsyncConnection
    tenant: str
    tenant_name: str
    settings: TenantSettings
    now: datetime
    began: datetime | None = None

    def after_waiting(self, clock: datetime) -> "Tx":
        """Moves `now` on to the clock, unless the caller chose the moment, as sample data does."""
        return replace(self, now=clock, began=clock) if self.now == self.began else self

    async def execute(
        self, statement: sa.Executable, params: Params = None
    ) -> sa.CursorResult[*tuple[Any, ...]]:
        return await self.connection.execute(statement, params)

    async def all(self, statement: sa.Executable, params: Params = None) -> Sequence[Row]:
        return (await self.execute(statement, params)).all()

    async def first(self, statement: sa.Executable, params: Params = None) -> Row | None:
        return (await self.execute(statement, params)).first()

    async def one(self, statement: sa.Executable, params: Params = None) -> Row:
        return (await self.execute(statement, params)).one()

    async def scalar(self, statement: sa.Executable, params: Params = None) -> Any:
        return (await self.execute(statement, params)).scalar()

    async def scalars(self, statement: sa.Executable, params: Params = None) -> Sequence[Any]:
        return (await self.execute(statement, params)).scalars().all()

    async def lock(self, name: str) -> None:
        """Waits until no other transaction of this tenant holds `name`, and holds it to the end."""
        await self.execute(_LOCK, {"name": f"{self.tenant}/{name}"})

    async def try_lock(self, name: str) -> bool:
        """As `lock`, but false at once if another transaction holds it."""
        return bool(await self.scalar(_TRY_LOCK, {"name": f"{self.tenant}/{name}"}))

    async def allow_slow_statements(self) -> None:
        """Lifts a call's time limit for work that grows with the whole tenant."""
        admission.allow_slow_statements()
        await self.execute(sa.text(f"SELECT {_TIMEOUT}"), _timeout())


class Database:
    def __init__(self, url: str, pool_size: int = 10, listen_url: str | None = None) -> None:
        self._listen_conninfo = connections.conninfo(listen_url or url)
        self._admission = admission.Admission(2 * pool_size - _SPARE_CONNECTIONS, pool_size)
        self.engine = create_async_engine(
            "postgresql+psycopg://",
            async_creator=partial(connections.connect, url),
            pool_size=pool_size,
            max_overflow=pool_size,
            pool_timeout=5,
            pool_use_lifo=True,
            hide_parameters=True,
            use_native_hstore=False,
        )

    @asynccontextmanager
    async def tenant(self, key: str, *, snapshot: bool = False) -> AsyncIterator[Tx]:
        """Commits when the block ends, or rolls back if it raises. A `snapshot` sees nothing that
        others commit meanwhile."""
        with _translated_errors():
            async with self._admission.slot(key), self.engine.connect() as connection:
                if snapshot:
                    await connection.execution_options(isolation_level="REPEATABLE READ")
                found = (await _begin(connection, _ENTER, tenant=key)).first()
                if found is None:
                    raise NotFound(
                        Phrase("There is no tenant %(name)r.", name=key), code="unknown_tenant"
                    )
                check_entry(key, found.status)
                settings = parse_settings(found.settings, *found.later_channels)
                name = settings.brand_name or found.name
                yield Tx(connection, key, name, settings, found.now, found.now)
                await connection.commit()

    @asynccontextmanager
    async def unscoped(self) -> AsyncIterator[AsyncConnection]:
        """A transaction in no tenant: it sees only shared tables and the database's functions."""
        with _translated_errors():
            async with self.engine.connect() as connection:
                await _begin(connection, _ENTER_UNSCOPED)
                yield connection
                await connection.commit()

    async def tenant_keys(self, which: sa.TextClause = _EVERY_TENANT) -> Sequence[str]:
        """`which` calls one of the database's functions that list tenants."""
        async with self.unscoped() as connection:
            return (await connection.scalars(which)).all()

    async def listen(self, channel: str) -> AsyncIterator[str]:
        """Yields NOTIFY payloads for ever. Those sent during an outage are lost, so also poll.

        An empty string marks each new connection.
        """
        while True:
            try:
                async with self._listening(channel) as connection:
                    yield ""
                    async for notification in connection.notifies():
                        yield notification.payload
            except psycopg.OperationalError:
                log.warning("Lost the %s listener; reconnecting", channel)
                await asyncio.sleep(1)

    async def hears_notifications(self, seconds: float) -> bool:
        """Through a pooler in transaction mode, LISTEN succeeds and then hears nothing."""
        try:
            async with self._listening("ntf_probe") as listener:
                async with self.unscoped() as connection:
                    await connection.execute(sa.text("NOTIFY ntf_probe"))
                return bool([_ async for _ in listener.notifies(timeout=seconds, stop_after=1)])
        except psycopg.OperationalError as error:
            raise Unavailable("Cannot connect to the address for LISTEN.") from error

    @asynccontextmanager
    async def _listening(self, channel: str) -> AsyncIterator[psycopg.AsyncConnection[Any]]:
        connecting = psycopg.AsyncConnection.connect(self._listen_conninfo, autocommit=True)
        async with await connecting as connection:
            await connection.execute(sql.SQL("LISTEN {}").format(sql.Identifier(channel)))
            yield connection

    async def aclose(self) -> None:
        await self.engine.dispose()


@lru_cache(maxsize=1024)
def parse_settings(document: str, *later_channels: str) -> TenantSettings:
    settings = TenantSettings.model_validate_json(document)
    enabled = (*settings.channels_enabled, *later_channels)
    return settings.model_copy(update={"channels_enabled": enabled})


def _timeout() -> dict[str, str]:
    return {"timeout": str(round(admission.statement_seconds() * 1000))}


async def _begin(
    connection: AsyncConnection, statement: sa.Executable, **params: str
) -> sa.CursorResult[*tuple[Any, ...]]:
    """The first statement doubles as the check that a pooled connection outlived a restart."""
    params |= _timeout()
    try:
        return await connection.execute(statement, params)
    except sa.exc.DBAPIError as error:
        if not error.connection_invalidated or isinstance(error.orig, connections.NoAnswer):
            raise
        await connection.rollback()
        return await connection.execute(statement, params)


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except sa.exc.TimeoutError as error:
        raise Unavailable("PostgreSQL is busy. Try again.") from error
    except (sa.exc.OperationalError, sa.exc.InternalError) as error:
        state = getattr(error.orig, "sqlstate", None)
        if state == _STATEMENT_TIMEOUT:
            raise Unavailable("PostgreSQL is busy. Try again.") from error
        if state is None or state.startswith(_PASSING_FAULTS):
            raise Unavailable("PostgreSQL is not available. Try again.") from error
        raise
    except sa.exc.DataError as error:
        # Models refuse NUL themselves; this catches it in paths and query strings.
        if "NUL" in str(error.orig):
            raise Invalid("Text must not contain a NUL character.") from error
        raise
