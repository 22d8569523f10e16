"""Chains that the command line reads from a file."""

from tests.support.cli import ntf


async def test_a_file_is_known_by_its_ending_in_any_letter_case(idle_org, tmp_path):
    step = "{name: Skip, resolver: SKIP_LEVEL_MANAGER}"
    (file := tmp_path / "DEVICE.YAML").write_text(f"request_type: device\nsteps: [{step}]\n")
    command = "workflows", "preview", file, "--tenant", idle_org.tenant, "--requester", "eve"
    assert "1. Skip: dana" in (await ntf(idle_org.runtime, *command)).stdout
