"""Real PostgreSQL, Temporal and Mailpit on loopback, with their data in one folder."""

from collections.abc import Callable, Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Self, TextIO

from cli.dev.errors import StackError
from cli.dev.folder import remove_env
from cli.dev.servers.install import install_servers
from cli.dev.servers.locks import try_lock
from cli.dev.servers.mailpit import Mailpit
from cli.dev.servers.ports import HOST, Ports
from cli.dev.servers.postgres import Postgres
from cli.dev.servers.server import Server, start_all, stop_all, wait_for_leftovers
from cli.dev.servers.temporal import Temporal


class Stack:
    """A context manager that installs the servers if need be, starts them and stops them.

    `usual_ports` tries each server's well-known port first. `first_port` is kept for the caller.
    Servers in `without` are not started.
    """

    bin_dir: Path
    postgres: Postgres
    temporal: Temporal
    mailpit: Mailpit
    servers: list[Server]

    def __init__(
        self,
        data_dir: Path,
        *,
        usual_ports: bool = False,
        first_port: int | None = None,
        without: Collection[type[Server]] = (),
        progress: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.data_dir = data_dir.resolve()
        self.ports = Ports()
        self._usual_ports = usual_ports
        self._first_port = first_port
        self._without = without
        self._progress = progress

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            cleanup.enter_context(self._claim_folder())
            remove_env(self.data_dir)
            wait_for_leftovers(self.data_dir)
            cleanup.callback(self.ports.release)
            if self._first_port and not self.ports.try_reserve(self._first_port):
                raise StackError(
                    f"Port {self._first_port} is not free. Choose another with --port."
                )
            self.bin_dir = install_servers(self._progress)
            self._define_servers()
            self._progress(f"Starting {', '.join(server.name for server in self.servers)}")
            cleanup.callback(stop_all, self.servers)
            start_all(self.servers)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def owner_url(self) -> str:
        """Connects as the superuser, for migrations."""
        return self.postgres.url("postgres")

    @property
    def database_url(self) -> str:
        """Connects as a plain role, to which row-level security applies."""
        return self.postgres.url("ntf")

    @property
    def temporal_address(self) -> str:
        return self.temporal.address

    @property
    def temporal_namespace(self) -> str:
        return self.temporal.settings.namespace

    @property
    def temporal_ui_url(self) -> str:
        return f"http://{HOST}:{self.temporal.ui_port}"

    @property
    def smtp_port(self) -> int:
        return self.mailpit.smtp_port

    @property
    def mailpit_url(self) -> str:
        return f"http://{HOST}:{self.mailpit.ui_port}"

    def _define_servers(self) -> None:
        def port(usual: int) -> int:
            return self.ports.reserve(usual if self._usual_ports else None)

        self.postgres = Postgres(self.data_dir, self.bin_dir, port(5433))
        self.temporal = Temporal(self.data_dir, self.bin_dir, port(7233), port(8233))
        self.mailpit = Mailpit(self.data_dir, self.bin_dir, port(1025), port(8025))
        every = (self.postgres, self.temporal, self.mailpit)
        self.servers = [server for server in every if type(server) not in self._without]

    def _claim_folder(self) -> TextIO:
        try:
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = try_lock(self.data_dir / "locks" / "stack")
        except OSError as error:
            raise StackError(f"Cannot keep data in {self.data_dir}: {error.strerror}") from error
        if lock is None:
            raise StackError(
                f"NTF is already running on {self.data_dir}. "
                "Stop it, or choose another folder with --data-dir."
            )
        return lock
