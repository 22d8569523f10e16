import pytest

from tests.support.desk import Desk
from tests.support.files import claim_type


@pytest.fixture
async def desk(idle_org):
    opened = Desk(idle_org, await idle_org.service())
    await claim_type(opened)
    return opened


@pytest.fixture
async def eve(desk):
    return await desk.api("eve")
