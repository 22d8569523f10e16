"""A wrong setting stops a command with a message that names it and repeats no secret."""

import os

import pytest
from typer.testing import CliRunner

from cli.main import app
from ntf.errors import NtfError
from tests.support.commands import run_ntf


@pytest.fixture
def refusal(monkeypatch, stack):
    """Runs a command with good settings but for `changes`, and returns its error."""
    good = {"NTF_DATABASE_URL": stack.database_url, "NTF_SECRET": "s3" * 16}
    for name in [name for name in os.environ if name.startswith(("NTF_", "TEMPORAL_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TEMPORAL_ADDRESS", stack.temporal_address)
    monkeypatch.setattr("cli.processes.configure_logs", lambda _: pytest.fail("it started"))

    def run(command, changes):
        result = CliRunner().invoke(app, command, env=good | changes)
        assert isinstance(result.exception, NtfError), result
        return result.exception.message

    return run


@pytest.mark.parametrize("command", ["api", "worker", "db upgrade", "doctor"])
@pytest.mark.parametrize("secret", [None, "", "hunter2"])
def test_production_commands_refuse_to_start_without_a_real_secret(refusal, command, secret):
    message = refusal(command, {"NTF_SECRET": secret})

    assert message.startswith("NTF_SECRET: set it to 32 or more random characters")
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("NTF_DATABASE_URL", "mysql://ntf:hunter2@127.0.0.1/ntf"),
        ("NTF_DATABASE_URL", None),
        ("NTF_PAYLOAD_KEYS", "hunter2"),
        ("NTF_LOG_LEVEL", "loud"),
        ("NTF_URL", "ntf.example.com"),
        ("NTF_SMTP_URL", "http://ntf:hunter2@127.0.0.1"),
        ("NTF_PROVIDERS", "[hunter2"),
    ],
)
def test_a_wrong_setting_is_named_and_not_repeated(refusal, name, value):
    message = refusal("api", {name: value})

    assert name in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    "command", ["tenant create acme", "token list --tenant acme", "db revoke leave_app"]
)
def test_a_command_before_the_first_upgrade_asks_for_it(refusal, empty_installation, command):
    assert refusal(command, empty_installation).endswith("Run `ntf db upgrade`.")


def test_a_server_that_refuses_a_command_is_quoted(refusal, stack):
    wrong = f"postgresql://ntf:hunter2@127.0.0.1:{stack.postgres.port}/ntf"
    message = refusal("tenant list", {"NTF_DATABASE_URL": wrong})

    assert "password authentication failed" in message
    assert "hunter2" not in message
    assert "misspelt is not found" in refusal("repair", {"TEMPORAL_NAMESPACE": "misspelt"})


@pytest.mark.parametrize("command", ["db grant ntf --service a --tenant system", "db revoke ntf"])
def test_a_grant_by_the_services_role_asks_for_the_owner(refusal, command):
    assert "NTF_DATABASE_OWNER_URL" in refusal(command, {})


def test_sign_in_without_a_password_is_served_only_on_loopback(refusal):
    assert "NTF_DEV" in refusal("api --host 0.0.0.0", {"NTF_DEV": "true"})


def test_with_no_settings_and_no_dev_stack_a_command_says_what_to_do(tmp_path):
    done = run_ntf("doctor", XDG_DATA_HOME=tmp_path)

    assert done.returncode == 1
    assert done.stderr.startswith("Error: Set NTF_DATABASE_URL and NTF_SECRET, or start `ntf dev`.")
