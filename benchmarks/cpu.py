"""Where the CPU goes. With every core busy, that is what sets a rate."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def counting(milliseconds: Counter[str], only: Collection[psutil.Process] = ()) -> Iterator[None]:
    """Adds what each part of an installation uses while the block lasts.

    That is this process, as the callers, and all below it; or `only` those and their children.
    """
    milliseconds.subtract(_used(only))
    yield
    milliseconds.update(_used(only))


def part(process: psutil.Process) -> str:
    servers = {"temporal": "Temporal", "postgres": "PostgreSQL"}
    return servers.get(process.name()) or ("API" if "api" in process.cmdline() else "worker")


def _used(only: Collection[psutil.Process]) -> Counter[str]:
    driver = psutil.Process()
    used = Counter({} if only else {"callers": round(sum(driver.cpu_times()[:2]) * 1000)})
    for root in only or driver.children():
        with suppress(psutil.NoSuchProcess):
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    # The last two are its ended children's, such as PostgreSQL's connections.
                    used[part(process)] += round(sum(process.cpu_times()[:4]) * 1000)
    return used
