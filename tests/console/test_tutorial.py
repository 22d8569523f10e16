"""The module author's tutorial, followed as it is written.

The words before a block say where it goes: into a file, or into one of the terminals. A `text`
block is what that terminal must print next.
"""

import asyncio
import os
import re
import shutil
import signal
import sys
from asyncio.subprocess import PIPE, STDOUT
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest

from cli.dev import sample
from cli.dev.environment import variables_for
from cli.dev.folder import write_env
from tests.support.commands import environment
from tests.support.docs import ROOT

# The fixtures stand in for `make dev`, and the suite's own Python for the one that pip fills.
NOT_RUN = ("make dev", "pip install")


@asynccontextmanager
async def terminal(home):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell = await asyncio.create_subprocess_exec(
        *("bash", "-e", "-o", "pipefail"),
        cwd=ROOT,
        env=environment(HOME=home, PATH=path, PYTHONUNBUFFERED=1, no_proxy="127.0.0.1"),
        stdin=PIPE,
        stdout=PIPE,
        stderr=STDOUT,
        start_new_session=True,
    )
    try:
        yield shell
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        await shell.wait()


@pytest.mark.skipif(not shutil.which("jq"), reason="jq is missing, so the tutorial was not run")
async def test_each_command_prints_what_the_page_shows(stack, runtime, site, tmp_path):
    # Another test loads `acme` itself, and needs to find it empty.
    await sample.load_directory(runtime, "tutorial")
    page = (ROOT / "docs/tutorials/first-approval.md").read_text().replace("acme", "tutorial")
    data_dir = tmp_path / ".local/share/ntf/dev"
    data_dir.mkdir(parents=True)
    own = {"NTF_URL": site, "NTF_SECRET": runtime.config.secret.get_secret_value()}
    write_env(data_dir, variables_for(stack) | own)

    shell, printed = None, ""
    async with terminal(tmp_path) as second, terminal(tmp_path) as third:
        for words, language, block in re.findall(r"(.*?)^```(\w+)\n(.*?)^```", page, re.M | re.S):
            for name in re.findall(r"(second|third)\sterminal", words):
                shell = second if name == "second" else third
            if file := re.search(r"Save this as `~/(.+)`", words):
                (tmp_path / file[1]).write_text(block)
            elif language == "text":
                lines = [await shell.stdout.readline() for _ in block.splitlines()]
                printed = b"".join(lines).decode()
                assert printed == block
            elif not any(command in block for command in NOT_RUN):
                shell.stdin.write(block.encode())

    assert printed.endswith("TR-2 is REJECTED.\n")
