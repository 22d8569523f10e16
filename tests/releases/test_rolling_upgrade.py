"""Real processes of the first release, beside this one's, on one database and namespace."""

import asyncio
import secrets
import subprocess
from pathlib import Path

import httpx
import pytest
import sqlalchemy as sa

from api.app import create_app
from cli.dev.servers.server import start_all
from cli.dev.servers.service import Service
from ntf import temporal
from ntf.access import tokens
from ntf.access.tables import tokens as token_table
from ntf.approvals.tables import instances
from ntf.config import Config
from ntf.db import engine, migrate
from ntf.ids import new_id
from ntf.runtime import open_runtime
from tests.support.commands import run_ntf
from tests.support.desk import HR, MANAGER, Desk, ok
from tests.support.installation import new_installation
from tests.support.org import Org
from tests.support.waiting import eventually

FIRST_RELEASE = "d5d4947"


@pytest.fixture
def old_code(tmp_path):
    """The variable that makes a process run the first release."""
    git = ["git", "-C", Path(__file__).parents[2], "archive", FIRST_RELEASE]
    archive = subprocess.run(git, capture_output=True)
    if archive.returncode:
        pytest.skip(f"This checkout lacks the commit {FIRST_RELEASE}")
    (folder := tmp_path / "old").mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return {"PYTHONPATH": f"{folder}:{folder / 'client'}"}


@pytest.fixture
async def release(stack, tmp_path, old_code):
    """The first release, running: its variables, and all four processes by name."""
    variables = await new_installation(stack)
    assert run_ntf("db", "upgrade", **variables, **old_code).returncode == 0
    assert not migrate.is_current(variables["NTF_DATABASE_URL"])
    processes = {
        f"{age} {role}": Service(
            tmp_path, role, stack.ports.reserve(), variables | code, age + role
        )
        for age, code in (("old", old_code), ("new", {}))
        for role in ("api", "worker")
    }
    await asyncio.to_thread(start_all, [processes["old api"], processes["old worker"]])
    yield variables, processes
    for process in processes.values():
        process.kill()


@pytest.fixture
def on_either_schema(monkeypatch):
    """This process makes the tenant and its tokens, and begins before the schema is upgraded."""
    first_way_in = """
        ntf.enter(:tenant), CAST('{}' AS text[]) AS later_channels, CAST('ACTIVE' AS text) AS status
    """
    entering = engine._ENTER.text.replace("ntf.enter_tenant(:tenant)", first_way_in)
    monkeypatch.setattr(engine, "_ENTER", sa.text(entering))

    async def mint(tx, person=None, service=None, roles=()):
        token = f"ntf_{secrets.token_hex(24)}_{tx.tenant}"
        holder = {"person_id": person, "service": service, "roles": list(roles)}
        row = {"id": new_id(), "hash": tokens.token_hash(token), **holder}
        await tx.execute(token_table.insert(), row)
        return token

    monkeypatch.setattr(tokens, "mint", mint)


class OverTheWire(Org):
    url = None

    def http(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.AsyncClient(base_url=self.url, headers=headers, trust_env=False, timeout=30)


async def through(api, org):
    org = OverTheWire(org.runtime, None, org.tenant)
    org.url = f"{api.url}/v1/ntf"
    return Desk(org, await org.service())


async def test_requests_finish_once_whichever_release_takes_each_step(release, on_either_schema):
    variables, processes = release
    config = Config(database_url=variables["NTF_DATABASE_URL"], secret=variables["NTF_SECRET"])
    client = await temporal.connect(variables["TEMPORAL_ADDRESS"], variables["TEMPORAL_NAMESPACE"])
    async with open_runtime(config, client) as runtime:
        org = await Org.create(runtime, create_app(runtime))
        old, new = [await through(processes[f"{age} api"], org) for age in ("old", "new")]
        await old.register()
        await old.chain(MANAGER, HR)
        before, later = await old.start(), await old.start()
        owed = await old.decide("hana", await old.decide("max", await old.start()))

        await asyncio.to_thread(migrate.upgrade, variables["NTF_DATABASE_OWNER_URL"])
        await asyncio.to_thread(processes["new api"].start)
        # The old worker hears of what the new API saved, and the old API carries on from there.
        await old.decide("hana", await new.decide("max", before))
        mixed = await old.decide("max", await new.start())

        async with org.tx() as tx:
            await tx.execute(instances.update().where(instances.c.id == later["id"]), {"format": 2})
        path, key = f"/tasks/{later['tasks'][0]['id']}/approve", {"Idempotency-Key": "once"}
        assert (await old.call("max", "POST", path, headers=key)).status_code == 503
        assert (await new.get(later))["current_step"] == 1

        await asyncio.to_thread(processes["new worker"].start)
        await new.decide("hana", mixed)
        both = await new.decide("hana", await old.decide("max", await old.start()))
        await asyncio.to_thread(processes["old worker"].kill)

        async def repeated():
            answer = await old.call("max", "POST", path, headers=key)
            return answer.status_code != 503 and ok(answer)

        await new.decide("hana", await eventually(repeated))
        requests = [before, later, owed, mixed, both]
        async with new.module_running() as calls:
            await asyncio.gather(*(new.workflow(request).result() for request in requests))
        for request in requests:
            kinds = [entry["kind"] for entry in (await new.get(request))["timeline"]]
            assert (kinds.count("APPROVED"), kinds.count("REFUSED")) == (2, 0)

    ids = {call.callback_id for _, call in calls}
    assert (len(ids), f"{owed['id']}-1" in ids) == (len(requests), True)
