import asyncio
import gzip
import subprocess

import psycopg
import pytest

from ntf.db import migrate
from ntf.secrets import Secrets
from tests.production.test_doctor import failures
from tests.releases.record import SECRET
from tests.releases.test_releases import RELEASES
from tests.support.commands import run_ntf
from tests.support.waiting import eventually

WRONG = {"NTF_SECRET": "another secret, just as long as the first"}
REFUSAL = "NTF_SECRET is not the one that this database was set up with"

pytestmark = pytest.mark.usefixtures("runtime")


async def test_nothing_starts_with_another_secret_and_the_doctor_fails(installation, stack):
    assert run_ntf("tenant", "create", "acme", **installation).returncode == 0

    for command in (("api", "--port", stack.ports.reserve()), ("worker",)):
        done = await asyncio.to_thread(run_ntf, *command, **installation | WRONG)
        assert (done.returncode, REFUSAL in done.stderr) == (1, True)
    assert REFUSAL in (await failures(installation | WRONG))["Secret"]
    assert "Secret" not in await failures(installation)


async def test_the_first_releases_secret_is_known_by_what_it_encrypted(empty_installation, stack):
    right = empty_installation | {"NTF_SECRET": SECRET}
    url = right["NTF_DATABASE_OWNER_URL"]
    dump = gzip.decompress((RELEASES[0] / "database.sql.gz").read_bytes())
    restore = [stack.bin_dir / "psql", "--quiet", "--set=ON_ERROR_STOP=1", url]
    await asyncio.to_thread(subprocess.run, restore, input=dump, check=True, capture_output=True)
    with psycopg.connect(url) as connection:
        connection.execute(
            "INSERT INTO ntf.webhook_endpoints (tenant, id, url, event_types, secret, created_at) "
            "VALUES ('system', gen_random_uuid(), 'https://hooks.example', '{}', %s, now())",
            [Secrets(SECRET).encrypt("whsec_")],
        )
    migrate.upgrade(url)

    assert REFUSAL in run_ntf("tenant", "create", "other", **right | WRONG).stderr
    assert "Secret" not in await failures(right)

    asked = run_ntf("secret", "reset", **right | WRONG)
    assert (asked.returncode, "'s webhook " in asked.stdout) == (1, True)
    assert REFUSAL in (await failures(right | WRONG))["Secret"]

    assert run_ntf("secret", "reset", "--yes", **right | WRONG).returncode == 0
    assert "enter again" in (await failures(right | WRONG))["Secret"]
    assert REFUSAL in (await failures(right))["Secret"]


async def test_a_process_that_started_in_an_outage_stops_once_its_secret_proves_wrong(
    installation, service, stack
):
    assert run_ntf("secret", "reset", "--yes", **installation).returncode == 0
    name = installation["NTF_DATABASE_URL"].rpartition("/")[2]
    api = service("api", installation | WRONG)

    async def refused():
        return f"Error: {REFUSAL}" in api.log.read_text()

    with psycopg.connect(stack.owner_url, autocommit=True) as server:
        server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        await asyncio.to_thread(api.start)
        server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")

    assert await eventually(refused)
