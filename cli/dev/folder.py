"""The data folder's `env` file, through which other commands find a running `ntf dev`."""

import os
import re
import secrets
import shlex
from collections.abc import Mapping
from pathlib import Path

from platformdirs import user_data_path

_PLAIN = r"[\w@%+=:,./?\[\]-]*"


def default_data_dir() -> Path:
    return user_data_path("ntf") / "dev"


def write_env(data_dir: Path, variables: Mapping[str, str]) -> None:
    _write_private(data_dir / "env", "".join(_line(*item) for item in variables.items()))


def read_env(data_dir: Path) -> dict[str, str]:
    """Empty unless `ntf dev` has become ready on this folder."""
    file = data_dir / "env"
    lines = shlex.split(file.read_text()) if file.exists() else []
    return dict(line.split("=", 1) for line in lines if "=" in line)


def remove_env(data_dir: Path) -> None:
    (data_dir / "env").unlink(missing_ok=True)


def kept_secret(file: Path) -> str:
    """Made on the first start, and the same from then on."""
    if not file.exists():
        _write_private(file, secrets.token_hex(24))
    return file.read_text()


def forget_own_settings() -> None:
    """Drops this process's `NTF_*` and `TEMPORAL_*` variables."""
    for name in [name for name in os.environ if name.startswith(("NTF_", "TEMPORAL_"))]:
        del os.environ[name]


def _line(name: str, value: str) -> str:
    """Quoted only where a shell needs it, since not every reader of such files knows quotes."""
    return f"{name}={value if re.fullmatch(_PLAIN, value) else shlex.quote(value)}\n"


def _write_private(file: Path, text: str) -> None:
    """Whoever waits for the file never sees half of it."""
    draft = file.with_suffix(".new")
    draft.touch(mode=0o600)
    draft.write_text(text)
    draft.replace(file)
