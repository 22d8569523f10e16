"""Where the CPU goes. With every core busy, that is what sets a rate."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def counting(milliseconds: Counter[str]) -> Iterator[None]:
    """Adds what each part of an installation uses while the block lasts."""
    milliseconds.subtract(_used())
    yield
    milliseconds.update(_used())


def _used() -> Counter[str]:
    driver = psutil.Process()
    used = Counter({"callers": round(sum(driver.cpu_times()[:2]) * 1000)})
    for process in driver.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            # The last two are its ended children's, such as PostgreSQL's closed connections.
            used[part(process)] += round(sum(process.cpu_times()[:4]) * 1000)
    return used


def part(process: psutil.Process) -> str:
    servers = {"temporal": "Temporal", "postgres": "PostgreSQL"}
    return servers.get(process.name()) or ("API" if "api" in process.cmdline() else "worker")
