import pytest

from tests.support.notices import Desk
from tests.support.org import Org


@pytest.fixture
async def desk(idle_org):
    made = Desk(idle_org, await idle_org.service("payroll"))
    await made.declare()
    return made


@pytest.fixture
async def system(idle_runtime, idle_app):
    org = Org(idle_runtime, idle_app, "system")
    made = Desk(org, await org.service("platform", roles=("module", "org_owner")))
    await made.relay()  # There is one system tenant, and earlier tests leave alerts in its outbox.
    return made


@pytest.fixture
async def admin(idle_org):
    return await idle_org.person("ada")
