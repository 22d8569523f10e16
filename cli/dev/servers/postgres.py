"""The embedded PostgreSQL server."""

import os
import pwd
import shutil
from contextlib import suppress
from pathlib import Path

import psycopg
from psycopg import sql

from cli.dev.errors import StackError
from cli.dev.folder import kept_secret
from cli.dev.servers.ports import HOST
from cli.dev.servers.server import Server

_PASSWORD_FILE = "postgres-password"


def is_embedded_url(url: str, data_dir: Path) -> bool:
    """Whether the URL is for this folder's own server, whatever port it had then."""
    file = data_dir / _PASSWORD_FILE
    return file.exists() and file.read_text() in url


class Postgres(Server):
    name = "PostgreSQL"

    def __init__(self, data_dir: Path, bin_dir: Path, port: int) -> None:
        super().__init__(data_dir)
        self.port = port
        self._bin_dir = bin_dir
        self._cluster = data_dir / "postgres"
        self._password_file = data_dir / _PASSWORD_FILE
        self._password = kept_secret(self._password_file)

    def url(self, role: str, database: str = "ntf") -> str:
        return f"postgresql://{role}:{self._password}@{HOST}:{self.port}/{database}"

    def command(self) -> list[str]:
        return [
            *self._program("postgres"),
            *("-D", str(self._cluster)),
            f"--port={self.port}",
            f"--listen_addresses={HOST}",
            "--unix_socket_directories=",
            "--max_connections=200",
            "--timezone=UTC",
        ]

    def prepare(self) -> None:
        if not self._cluster.exists():
            self._create_cluster()
        # After a crash the recorded process id may be someone else's, and would block the start.
        (self._cluster / "postmaster.pid").unlink(missing_ok=True)

    def is_ready(self) -> bool:
        try:
            psycopg.connect(self.url("postgres", "postgres"), connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True

    def configure(self) -> None:
        with psycopg.connect(self.url("postgres", "postgres"), autocommit=True) as connection:
            if not connection.execute("SELECT 1 FROM pg_roles WHERE rolname = 'ntf'").fetchone():
                roles = sql.SQL(
                    "CREATE ROLE ntf_service NOLOGIN;"
                    "CREATE ROLE ntf LOGIN PASSWORD {} IN ROLE ntf_service"
                )
                connection.execute(roles.format(self._password))
            if not connection.execute("SELECT 1 FROM pg_database WHERE datname = 'ntf'").fetchone():
                connection.execute("CREATE DATABASE ntf")

    def _create_cluster(self) -> None:
        # Made aside and then renamed, so an interrupted first start leaves nothing half made.
        draft = self._cluster.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        try:
            self.run([*self._program("initdb"), "--version"])
        except (StackError, FileNotFoundError) as error:
            raise StackError(
                f"{error}\nAs root, PostgreSQL needs `unshare` and user namespaces. "
                "Run as an ordinary user, or set NTF_DATABASE_URL."
            ) from None
        self.run(
            [
                *self._program("initdb"),
                f"--pgdata={draft}",
                "--username=postgres",
                f"--pwfile={self._password_file}",
                "--auth=scram-sha-256",
                "--encoding=UTF8",
                "--locale=C",
                "--locale-provider=builtin",
                "--builtin-locale=C.UTF-8",
                "--no-sync",
            ]
        )
        draft.rename(self._cluster)

    def _program(self, name: str) -> list[str]:
        program = str(self._bin_dir / name)
        with suppress(KeyError):
            if pwd.getpwuid(os.geteuid()).pw_uid != 0:
                return [program]
        # PostgreSQL refuses root, and a user with no name. In a user namespace it sees itself as
        # `nobody`, whom every system has, and still owns our files.
        nobody = pwd.getpwnam("nobody")
        ids = f"--map-user={nobody.pw_uid}", f"--map-group={nobody.pw_gid}"
        return ["unshare", "--user", *ids, program]
