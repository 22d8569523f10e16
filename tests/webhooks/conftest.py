import pytest

from tests.support.webhooks import subscribe


@pytest.fixture
async def owner(idle_org):
    return await idle_org.person("omar")


@pytest.fixture
async def endpoint(idle_org, receiver):
    made = await subscribe(idle_org, receiver.url)
    return made | {"path": f"/webhooks/{made['id']}"}
