"""The embedded mail server, which catches every e-mail and shows it in a browser."""

from pathlib import Path

from cli.dev.servers.ports import HOST, is_listening
from cli.dev.servers.server import Server


class Mailpit(Server):
    name = "Mailpit"

    def __init__(self, data_dir: Path, bin_dir: Path, smtp_port: int, ui_port: int) -> None:
        super().__init__(data_dir)
        self.smtp_port = smtp_port
        self.ui_port = ui_port
        self._program = bin_dir / "mailpit"

    def command(self) -> list[str]:
        return [
            str(self._program),
            f"--smtp={HOST}:{self.smtp_port}",
            f"--listen={HOST}:{self.ui_port}",
            f"--database={self.data_dir / 'mailpit.db'}",
            "--max=0",  # By default it keeps only the newest 500 messages.
            "--disable-version-check",
            "--smtp-disable-rdns",
        ]

    def is_ready(self) -> bool:
        return is_listening(self.smtp_port) and is_listening(self.ui_port)
