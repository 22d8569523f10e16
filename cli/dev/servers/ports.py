"""Loopback ports that stay ours while a server is down or still starting."""

import random
import socket
from typing import TextIO

from cli.dev.errors import StackError
from cli.dev.servers.install import cache_dir
from cli.dev.servers.locks import try_lock

HOST = "127.0.0.1"

# Below the range that the kernel hands to outgoing connections, which could otherwise take the
# port of a server that is restarting.
_SPARE_PORTS = range(20_000, 22_000)


class Ports:
    """Each port has a lock file, so stacks that start in the same instant never pick the same."""

    def __init__(self) -> None:
        self._locks: list[TextIO] = []

    def try_reserve(self, port: int) -> bool:
        lock = try_lock(cache_dir() / "ports" / str(port))
        if lock is None:
            return False
        try:
            socket.create_server((HOST, port)).close()
        except OSError:
            lock.close()
            return False
        self._locks.append(lock)
        return True

    def reserve(self, preferred: int | None = None) -> int:
        """`preferred` or the next free port above it, so that a restart finds the same one."""
        near = range(preferred, preferred + 10) if preferred else ()
        for port in (*near, *random.SystemRandom().sample(_SPARE_PORTS, 200)):
            if self.try_reserve(port):
                return port
        raise StackError(f"No free port on {HOST}.")

    def release(self) -> None:
        while self._locks:
            self._locks.pop().close()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
