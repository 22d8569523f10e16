import pytest

from tests.support.receiver import Receiver
from tests.support.webhooks import subscribe


@pytest.fixture
async def receiver():
    async with Receiver.running() as running:
        yield running


@pytest.fixture
async def owner(idle_org):
    return await idle_org.person("omar")


@pytest.fixture
async def endpoint(idle_org, receiver):
    made = await subscribe(idle_org, receiver.url)
    return made | {"path": f"/webhooks/{made['id']}"}
