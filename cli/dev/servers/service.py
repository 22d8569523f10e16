"""NTF's own processes, run as children of `ntf dev` just as production runs them."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from cli.dev.servers.ports import HOST, is_listening
from cli.dev.servers.server import Server


class Service(Server):
    def __init__(
        self,
        data_dir: Path,
        role: Literal["api", "worker"],
        port: int,
        variables: Mapping[str, str],
        name: str | None = None,
    ) -> None:
        self.name = name or role
        super().__init__(data_dir)
        self.port = port
        self.url = f"http://{HOST}:{port}"
        self._role = role
        self._variables = variables

    def command(self) -> list[str]:
        # -P keeps the data folder, which is the working directory, off the import path.
        return [sys.executable, "-P", "-m", "cli", self._role, f"--port={self.port}"]

    def environment(self) -> dict[str, str]:
        return {**os.environ, **self._variables}

    def is_ready(self) -> bool:
        return is_listening(self.port)
