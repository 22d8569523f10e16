"""The files that set the project up agree with each other."""

import re
import tomllib
from datetime import timedelta
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest

from cli.dev.errors import StackError
from cli.dev.folder import read_env, write_env
from cli.dev.servers.temporal import read_settings
from ntf import temporal
from ntf.config import Config

ROOT = Path(__file__).parents[2]


def test_the_lock_pins_every_dependency_and_holds_no_address():
    lock = (ROOT / "requirements.lock").read_text()
    pins = dict(re.findall(r"^([\w.-]+)==(\S+)", lock, re.MULTILINE))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    groups = project["project"]["optional-dependencies"] | project["dependency-groups"]
    wanted = map(Requirement, sum(groups.values(), project["project"]["dependencies"]))

    unmet = [
        str(need)
        for need in wanted
        if (pin := pins.get(canonicalize_name(need.name))) is None or pin not in need.specifier
    ]

    assert unmet == [], "run `make lock`"
    assert "://" not in lock


def test_every_setting_is_documented():
    page = (ROOT / "docs/reference/configuration.md").read_text()

    assert [name for name in Config.model_fields if f"`NTF_{name.upper()}`" not in page] == []


async def test_the_embedded_temporal_is_as_its_file_describes(stack):
    client = await temporal.connect(stack.temporal_address, stack.temporal_namespace)
    request = DescribeNamespaceRequest(namespace=stack.temporal_namespace)
    namespace = await client.workflow_service.describe_namespace(request)

    assert read_settings().retention == "72h"
    assert namespace.config.workflow_execution_retention_ttl.ToTimedelta() == timedelta(hours=72)
    assert set(read_settings().search_attributes) == set(temporal.SEARCH_ATTRIBUTES)
    assert await temporal.missing_search_attributes(client) == []
    assert (stack.temporal.folder / "temporal.db-wal").exists()


def test_a_misspelt_key_in_the_temporal_file_is_named(tmp_path):
    file = tmp_path / "temporal-dev.yaml"
    file.write_text((ROOT / file.name).read_text().replace("sqlite_pragmas", "sqlite_pragma"))

    with pytest.raises(StackError, match="sqlite_pragma"):
        read_settings(file)


def test_the_env_file_quotes_only_what_a_shell_would_misread(tmp_path):
    variables = {"URL": "postgresql://u:p@h/db?sslmode=require", "FROM": "HR's <hr@example.com>"}

    write_env(tmp_path, variables)

    assert read_env(tmp_path) == variables
    assert f"URL={variables['URL']}\n" in (tmp_path / "env").read_text()
    assert (tmp_path / "env").stat().st_mode & 0o077 == 0
