import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from tests.support.commands import environment

ROOT = Path(__file__).parents[2]
SHIPPED = ("activities", "api", "cli", "definitions", "ntf", "workflows")


def test_the_demo_runs_from_the_wheel_outside_the_checkout_and_leaves_nothing(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    installed, scratch = tmp_path / "installed", tmp_path / "scratch"
    scratch.mkdir()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed)
        packed = set(archive.namelist())
    # The checkout is importable too, and would otherwise hide a missing file.
    sources = {
        path.relative_to(ROOT).as_posix()
        for folder in SHIPPED
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    }
    assert sources | {"worker.py", "temporal-dev.yaml", "ntf_client/codec.py"} <= packed

    done = subprocess.run(
        [sys.executable, "-m", "cli", "demo"],
        cwd=scratch,
        # The user's own settings, right or wrong, play no part in a demo.
        env=environment(PYTHONPATH=installed, TMPDIR=scratch, NTF_SECRET="?", TEMPORAL_TLS="true"),
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    assert "on_approved runs for leave-1" in done.stdout
    assert "The timeline of leave-1: APPROVED" in done.stdout
    assert os.listdir(scratch) == []
