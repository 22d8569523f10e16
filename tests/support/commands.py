"""Running `ntf` as an operator does: in a process of its own, with only the variables given."""

import os
import subprocess
import sys
from pathlib import Path

NTF = str(Path(sys.executable).with_name("ntf"))


def environment(**variables):
    theirs = ("NTF_", "TEMPORAL_", "OTEL_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    return inherited | {name: str(value) for name, value in variables.items()}


def run_ntf(*arguments, seconds=120, **variables):
    command = [NTF, *map(str, arguments)]
    return subprocess.run(
        command, env=environment(**variables), capture_output=True, text=True, timeout=seconds
    )
