import pytest

from tests.support.desk import Desk


@pytest.fixture
async def desk(org):
    return await Desk.open(org)
