"""`ntf dev`, run as its user runs it."""

import json
import os
import re
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psycopg
import pytest

from cli.dev.folder import read_env
from cli.dev.servers.ports import Ports
from ntf.db import migrate
from tests.support.commands import NTF, environment, run_ntf
from tests.support.installation import new_installation


def wait_until(probe, seconds=150):
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


@contextmanager
def ntf_dev(output, *arguments, **variables):
    with output.open("w") as file:
        process = subprocess.Popen(
            [NTF, "dev", *arguments], env=environment(**variables), stdout=file, stderr=file
        )
    try:
        wait_until(lambda: "Ctrl-C" in output.read_text() or process.poll() is not None)
        assert process.poll() is None, output.read_text()
        yield process
    finally:
        process.kill()
        process.wait()


def process_table():
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    rows = [line.split() for line in listing.splitlines()]
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


def descendants(pid):
    table, found = process_table(), {pid}
    while more := {child for child, parent in table.items() if parent in found} - found:
        found |= more
    return found - {pid}


def api_as(person, variables, **command_variables):
    token = run_ntf("token", "--tenant", "acme", "--person", person, **command_variables)
    assert token.returncode == 0, token.stderr
    headers = {"Authorization": f"Bearer {token.stdout.strip()}"}
    url = f"{variables['NTF_URL']}/v1/ntf"
    return httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=30)


def answer_to(command, **variables):
    """Nothing while a busy machine makes the API answer 503."""
    answer = json.loads(subprocess.check_output(command, shell=True, env=environment(**variables)))
    return answer["status"] != 503 and answer


@pytest.mark.timeout(400)
def test_dev_leaves_no_process_and_keeps_its_data_however_it_is_ended(tmp_path):
    home = {"XDG_DATA_HOME": tmp_path / "my data"}
    data_dir = Path(home["XDG_DATA_HOME"], "ntf", "dev")
    output = tmp_path / "output"

    with ntf_dev(output, **home) as first:
        variables = read_env(data_dir)
        assert variables["NTF_URL"] in output.read_text()
        for page in ("NTF_MAILPIT_URL", "NTF_TEMPORAL_UI_URL"):
            assert httpx.get(variables[page], trust_env=False).status_code == 200
        # With no NTF_* variable, commands find the default folder by themselves.
        ada = api_as("ada", variables, **home)
        assert ada.put("/people/eve", json={"name": "Eve Renamed"}).status_code == 200

        # The first thing to try works exactly as it is printed.
        suggestion = re.search(r"^  curl .*?'\n\n", output.read_text(), re.DOTALL | re.MULTILINE)[0]
        filed = wait_until(lambda: answer_to(suggestion, **home))
        assert [task["assignee"] for task in filed["tasks"]] == ["max"]
        listing = re.search(r"^  \(set -a.*", output.read_text(), re.MULTILINE)[0]
        wait_until(
            lambda: b"acme/" in subprocess.check_output(listing, shell=True, env=environment())
        )

        second = run_ntf("dev", **home)
        assert second.returncode == 1
        assert "already running" in second.stderr
        assert read_env(data_dir) == variables

        orphans = descendants(first.pid)
        assert len(orphans) >= 5
        first.kill()

    # Started again at once, from a shell that has loaded the old settings.
    with ntf_dev(output, **home, **variables) as again:
        assert not orphans & process_table().keys()
        assert read_env(data_dir)["NTF_SECRET"] == variables["NTF_SECRET"]
        ada.base_url = f"{read_env(data_dir)['NTF_URL']}/v1/ntf"
        assert ada.get("/people/eve").json()["name"] == "Eve Renamed"
        approval = f"/tasks/{filed['tasks'][0]['id']}/approve"
        manager = api_as("max", read_env(data_dir), **home)
        manager.headers["Idempotency-Key"] = "once"
        wait_until(lambda: manager.post(approval).status_code != 503)
        assert manager.post(approval).json()["status"] == "APPROVED"

        children = descendants(again.pid)
        again.send_signal(signal.SIGTERM)
        assert again.wait(60) == 0
        assert not children & process_table().keys()
        assert not (data_dir / "env").exists()


@pytest.fixture
async def installation(stack):
    variables = await new_installation(stack)
    migrate.upgrade(variables["NTF_DATABASE_OWNER_URL"])
    return variables


def test_dev_uses_the_servers_that_the_environment_names(installation, tmp_path):
    named = ("NTF_DATABASE_URL", "TEMPORAL_ADDRESS", "TEMPORAL_NAMESPACE")
    outside = {name: installation[name] for name in named}

    with ntf_dev(tmp_path / "output", "--data-dir", tmp_path, **outside) as process:
        assert read_env(tmp_path).items() >= outside.items()
        assert not {"postgres", "temporal"} & set(os.listdir(tmp_path))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0

    with psycopg.connect(installation["NTF_DATABASE_OWNER_URL"]) as connection:
        count = connection.execute("SELECT count(*) FROM ntf.people WHERE tenant = 'acme'")
        assert count.fetchone() == (26,)


def test_a_port_that_was_asked_for_and_is_taken_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = run_ntf("dev", "--data-dir", tmp_path, "--port", port)

    assert done.returncode == 1
    assert done.stderr == f"Error: Port {port} is not free. Choose another with --port.\n"


def test_a_usual_port_moves_when_a_program_or_another_stack_has_it():
    ours, theirs = Ports(), Ports()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        usual = taken.getsockname()[1]
        chosen = {usual, theirs.reserve(usual), ours.reserve(usual)}
    ours.release()
    theirs.release()

    assert len(chosen) == 3
