"""A child process that never outlives its parent."""

import os
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TextIO

from cli.dev.errors import StackError
from cli.dev.servers.locks import try_lock

START_TIMEOUT = 120
STOP_TIMEOUT = 20

# The watchdog reads a pipe that closes when the parent dies, even by SIGKILL. It then interrupts
# the server, and kills one that is still there after five seconds.
_WATCHDOG = """
read _
kill -INT "$0"
for _ in 1 2 3 4 5 6 7 8 9 10; do sleep 0.5; kill -0 "$0" || exit; done
kill -KILL "$0"
"""


class Server(ABC):
    """Can be stopped or killed, and started again on the same port with the same data."""

    name: str

    def __init__(self, data_dir: Path) -> None:
        self.data_dir = data_dir
        self.log = data_dir / "logs" / f"{self.name.lower()}.log"
        self._process: subprocess.Popen[bytes] | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def command(self) -> list[str]: ...

    @abstractmethod
    def is_ready(self) -> bool: ...

    def environment(self) -> dict[str, str]:
        # The user's own settings for these programs describe other servers.
        theirs = ("PG", "TEMPORAL_", "MP_")
        return {name: value for name, value in os.environ.items() if not name.startswith(theirs)}

    def prepare(self) -> None:  # noqa: B027
        """Runs before each start, when no earlier process of this server is left."""

    def configure(self) -> None:  # noqa: B027
        """Runs after each start, once the server answers."""

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        """Return once the server is ready. Does nothing to one that is running."""
        if self.running:
            return
        self.stop()
        self.log.parent.mkdir(parents=True, exist_ok=True)
        # The server and its children inherit this lock, so it is free once the last has ended.
        lock_file = self.data_dir / "locks" / f"{self.name.lower()}.server"
        with _when_free(lock_file) as lock:
            self.prepare()
            self._spawn(lock)
        self._wait_until_ready()
        self.configure()

    def stop(self) -> None:
        self._end(signal.SIGINT)

    def kill(self) -> None:
        self._end(signal.SIGKILL)

    def send_signal(self, number: int) -> None:
        if self._process:
            self._process.send_signal(number)

    def failure(self, what: str) -> StackError:
        lines = self.log.read_text(errors="replace").splitlines() if self.log.exists() else []
        return StackError("\n".join([f"{self.name} {what}. The end of {self.log}:", *lines[-8:]]))

    def run(self, command: list[str]) -> str:
        """Run one of the server's tools and return what it printed."""
        done = subprocess.run(command, env=self.environment(), capture_output=True, text=True)
        if done.returncode:
            raise StackError(f"Cannot set up {self.name}: {done.stderr.strip()}")
        return done.stdout

    def _spawn(self, lock: TextIO) -> None:
        # Sessions of their own keep Ctrl-C away, so that the parent stops servers in order.
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                self.command(),
                env=self.environment(),
                cwd=self.data_dir,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, str(self._process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_TIMEOUT
        while not self.is_ready():
            if not self.running:
                raise self.failure("stopped while starting")
            if time.monotonic() > deadline:
                raise self.failure("did not become ready")
            time.sleep(0.05)

    def _end(self, signal_number: int) -> None:
        if self._process:
            self._process.send_signal(signal_number)
            try:
                self._process.wait(STOP_TIMEOUT)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()
        if self._watchdog:
            self._watchdog.kill()
            self._watchdog.communicate()
        self._process = self._watchdog = None


def start_all(servers: Iterable[Server]) -> None:
    with ThreadPoolExecutor() as pool:
        list(pool.map(Server.start, servers))


def stop_all(servers: Iterable[Server]) -> None:
    with ThreadPoolExecutor() as pool:
        list(pool.map(Server.stop, servers))


def wait_for_leftovers(data_dir: Path) -> None:
    """After a crash the watchdogs take a moment to end the old servers and free their ports."""
    for lock_file in (data_dir / "locks").glob("*.server"):
        _when_free(lock_file).close()


def _when_free(lock_file: Path) -> TextIO:
    deadline = time.monotonic() + STOP_TIMEOUT
    while (lock := try_lock(lock_file)) is None:
        if time.monotonic() > deadline:
            raise StackError(
                f"A {lock_file.stem} process from an earlier start is still running. "
                f"End it; `lsof {lock_file}` gives its id."
            )
        time.sleep(0.05)
    return lock
