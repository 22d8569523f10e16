"""The embedded Temporal server and its web UI, as `temporal-dev.yaml` describes them."""

import json
import shutil
from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError

from cli.dev.errors import StackError
from cli.dev.servers.ports import HOST, is_listening
from cli.dev.servers.server import Server

# The same place in a checkout and in an installed wheel.
SETTINGS_FILE = Path(__file__).parents[3] / "temporal-dev.yaml"


class TemporalSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    namespace: str
    retention: str
    search_attributes: dict[str, str]
    sqlite_pragmas: dict[str, str | int] = {}
    dynamic_config: dict[str, JsonValue] = {}


def read_settings(file: Path = SETTINGS_FILE) -> TemporalSettings:
    try:
        return TemporalSettings.model_validate(yaml.safe_load(file.read_bytes()))
    except (OSError, yaml.YAMLError, ValidationError) as error:
        raise StackError(f"Cannot read {file}: {error}") from error


class Temporal(Server):
    name = "Temporal"

    def __init__(self, data_dir: Path, bin_dir: Path, port: int, ui_port: int) -> None:
        super().__init__(data_dir)
        self.settings = read_settings()
        self.port = port
        self.ui_port = ui_port
        self.address = f"{HOST}:{port}"
        self.cli = bin_dir / "temporal"
        self.folder = data_dir / "temporal"
        self._complete = self.folder / ".complete"

    def command(self) -> list[str]:
        settings = self.settings
        return [
            *(str(self.cli), "server", "start-dev"),
            f"--ip={HOST}",
            f"--port={self.port}",
            f"--ui-port={self.ui_port}",
            f"--db-filename={self.folder / 'temporal.db'}",
            f"--namespace={settings.namespace}",
            *(f"--search-attribute={k}={v}" for k, v in settings.search_attributes.items()),
            *(f"--sqlite-pragma={k}={v}" for k, v in settings.sqlite_pragmas.items()),
            *(
                f"--dynamic-config-value={key}={json.dumps(value)}"
                for key, value in settings.dynamic_config.items()
            ),
        ]

    def prepare(self) -> None:
        if not self._complete.exists():
            # Temporal cannot open a database whose creation was cut short.
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir()

    def is_ready(self) -> bool:
        if not (is_listening(self.port) and is_listening(self.ui_port)):
            return False
        # The server registers search attributes only after it has begun to answer.
        try:
            registered = self._operator("search-attribute", "list")
        except StackError:
            return False
        return all(name in registered for name in self.settings.search_attributes)

    def configure(self) -> None:
        self._operator("namespace", "update", f"--retention={self.settings.retention}")
        self._complete.touch()

    def _operator(self, *arguments: str) -> str:
        return self.run(
            [
                *(str(self.cli), "operator", *arguments),
                f"--address={self.address}",
                f"--namespace={self.settings.namespace}",
                "--disable-config-file",
                "--command-timeout=20s",
            ]
        )
