"""Connections that keep nothing between transactions, and never wait on a silent server."""

import asyncio
import socket
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.abc import RV, PQGen
from psycopg.conninfo import make_conninfo
from psycopg.types.json import set_json_dumps, set_json_loads
from pydantic_core import from_json, to_json

from ntf.db.admission import statement_seconds

_CONNECT_SECONDS = 3
# A server that is alive reports its own statement timeout well within this.
_GRACE_SECONDS = 1


class NoAnswer(psycopg.OperationalError):
    """The server is frozen or cut off, so it cannot even time the statement out."""


class Connection(psycopg.AsyncConnection[Any]):
    _hung_up = False

    async def wait(self, gen: PQGen[RV], *args: Any, **kwargs: Any) -> RV:
        seconds = statement_seconds() + _GRACE_SECONDS
        timer = asyncio.get_running_loop().call_later(seconds, self.hang_up)
        try:
            return await super().wait(gen, *args, **kwargs)
        except psycopg.OperationalError as error:
            if self._hung_up:
                raise NoAnswer("The server did not answer in time.") from error
            raise
        finally:
            timer.cancel()

    async def cancel_safe(self, *, timeout: float = 30.0) -> None:  # noqa: ASYNC109
        """psycopg calls this when a task is cancelled, and would wait ten seconds in vain."""
        try:
            await super().cancel_safe(timeout=min(timeout, _GRACE_SECONDS))
        except psycopg.OperationalError:
            self.hang_up()

    def hang_up(self) -> None:
        """Fails the statement in hand. The server rolls back when it next runs."""
        self._hung_up = True
        with (
            suppress(OSError, psycopg.OperationalError),
            socket.socket(fileno=socket.dup(self.fileno())) as ours,
        ):
            ours.shutdown(socket.SHUT_RDWR)


def libpq_url(url: str) -> str:
    """People paste SQLAlchemy's spelling as often as libpq's."""
    return url.replace("postgresql+psycopg://", "postgresql://", 1)


def conninfo(url: str) -> str:
    """With no start-up options, which PgBouncer refuses or, if told to, drops."""
    return make_conninfo(libpq_url(url), connect_timeout=_CONNECT_SECONDS, tcp_user_timeout=10_000)


async def connect(url: str) -> Connection:
    connection = await Connection.connect(conninfo(url), autocommit=True)
    # A pooler accepts the connection by itself, even when the server behind it is silent.
    timer = asyncio.get_running_loop().call_later(_CONNECT_SECONDS, connection.hang_up)
    try:
        backend = await (await connection.execute("SELECT pg_backend_pid()")).fetchone()
    except BaseException:
        await connection.close()
        raise
    finally:
        timer.cancel()
    # A pooler makes up the process id that it announces. Behind one, the next transaction may
    # run in a session where a prepared statement's name is unknown, or means another statement.
    if backend != (connection.info.backend_pid,):
        connection.prepare_threshold = None
        # What someone's LISTEN left in a shared session would otherwise pile up here.
        connection.add_notify_handler(lambda _: None)
    await connection.set_autocommit(False)
    # The engine's own JSON options do not reach a connection that it did not make.
    set_json_dumps(to_json, connection)
    set_json_loads(from_json, connection)
    return connection
