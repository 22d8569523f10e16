"""Installs the servers from conda-forge into the user's cache."""

import asyncio
import hashlib
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from platformdirs import user_cache_path

from cli.dev.errors import StackError
from cli.dev.servers.locks import wait_for_lock

# PostgreSQL opens only data written by its own major version.
PACKAGES = ("postgresql 18.*", "temporalio-cli >=1.7,<2", "mailpit >=1.30,<2")


def cache_dir() -> Path:
    return user_cache_path("ntf")


def install_servers(progress: Callable[[str], None]) -> Path:
    """Return the folder of programs. Only the first call on a machine uses the network."""
    digest = hashlib.sha256(repr(PACKAGES).encode()).hexdigest()[:8]
    prefix = cache_dir() / f"servers-{digest}"
    complete = prefix / ".complete"
    with wait_for_lock(cache_dir() / "install.lock"):
        if not complete.exists():
            progress("Downloading PostgreSQL, Temporal and Mailpit (about 100 MB, once)")
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                # In a thread, since the caller may have an event loop of its own.
                with ThreadPoolExecutor() as pool:
                    pool.submit(asyncio.run, _install(prefix)).result()
            except Exception as error:  # rattler's exceptions share no base class
                raise StackError(f"Cannot install the servers from conda-forge: {error}") from error
            complete.touch()
    return prefix / "bin"


async def _install(prefix: Path) -> None:
    import rattler  # Slow to import, and needed once.

    records = await rattler.solve(
        ["conda-forge"],
        PACKAGES,
        gateway=rattler.Gateway(cache_dir=cache_dir() / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache_dir() / "packages", show_progress=False)
