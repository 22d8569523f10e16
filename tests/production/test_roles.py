"""Workers that are confined to one role, on an installation that no other worker serves."""

from api.app import create_app
from ntf import temporal
from ntf.config import Config
from ntf.runtime import open_runtime
from ntf.worker_roles import WorkerRole
from tests.support.deliveries import stored
from tests.support.desk import MANAGER, Desk
from tests.support.org import Org
from tests.support.sending import Scripted, use_providers
from tests.support.waiting import eventually
from worker import running


async def test_one_role_decides_and_the_other_sends_the_outcome(installation, monkeypatch):
    config = Config(
        database_url=installation["NTF_DATABASE_URL"], secret=installation["NTF_SECRET"]
    )
    address = installation["TEMPORAL_ADDRESS"], installation["TEMPORAL_NAMESPACE"]
    async with open_runtime(config, await temporal.connect(*address)) as runtime:
        org = await Org.create(runtime, create_app(runtime))
        use_providers(monkeypatch, org, Scripted())
        desk = await Desk.open(org)
        await desk.chain(MANAGER)

        async with running(runtime, WorkerRole.APPROVALS):
            leave = await desk.start()
            await desk.workflow(leave).signal("approve", {"actor": "max"})
            await desk.until(leave, lambda found: found["status"] == "APPROVED")
        assert await stored(org) == []

        async with running(runtime, WorkerRole.DELIVERIES):
            await eventually(lambda: stored(org, channel="EMAIL", person_id="eve", status="SENT"))
